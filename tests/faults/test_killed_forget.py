"""kill -9 during `forget` leaves correct readings, and the same command then finishes."""

import os
import signal

import pytest
from django.db import connection

from gauges import database, space
from runs.actions import forgetting
from runs.actions.pins import pin, suppose
from runs.actions.retention import keep_retention
from runs.evidence import deletion
from runs.models import Forgetting
from runs.work.foreground import attend
from tests.support.forgetting import files_with, free_text, marked, places_of, prepare, send_span
from tests.support.pages import send, words

FORGET = ("forget", "--where", "meta.user=u1", "--pins", "--yes")


def killed_after(command, module, name, call):
    """The command runs in a copy of this process, which is killed when a function has returned so many times."""
    connection.close()
    if not (child := os.fork()):
        calls, real = [], getattr(module, name)

        def dying(*arguments, **options):
            calls.append(real(*arguments, **options))
            if len(calls) == call:
                os.kill(os.getpid(), signal.SIGKILL)
            return calls[-1]

        try:
            setattr(module, name, dying)
            command(*FORGET)
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL


def test_a_forget_that_is_killed_again_and_again_keeps_readings_right_and_ends(workspace, command, client, monkeypatch):
    for name in ("SMALLEST_STEP", "FIRST_STEP", "LARGEST_STEP"):
        monkeypatch.setattr(database, name, 3)
    prepare(workspace)
    session = {"session": "s"}
    runs = send(
        *(
            marked("STAY", "", right=number > 0, meta=session)
            if number % 3 == 0
            else marked("QUIX", "", right=False, id=f"r{number}", meta=session | {"user": "u1"})
            for number in range(12)
        )
    )
    send_span("a", 1, "QUIX", user="u1")
    pin(runs[1], "theirs")
    attend(suppose("theirs", program="upper", attended=True))
    free_text("FREED")

    def live_reading():
        reading = command.json("gauges")["correct"]
        reading = (reading["by_provenance"] or {"live": reading})["live"]
        return reading["n"], pytest.approx(reading["mean"])

    killed_after(command, forgetting, "withdraw", 1)
    assert live_reading() == (12, 3 / 12)
    for place in (
        (deletion, "_remove_runs", 1),
        (forgetting, "remove_live_runs", 2),
        (forgetting, "drop_earlier_files", 1),
    ):
        killed_after(command, *place)
        assert live_reading() == (4, 3 / 4), place
        assert [each["id"] for each in command.json("runs")] == [run.pk for run in runs[::-1] if not run.external_id]
        assert client.get("/api/v1/runs/r11").status_code == 404
        assert b"QUIX" not in client.get(f"/runs/{runs[0].pk}/").content
        send_span("a", 2, "LATE")
        assert "has not finished" in words(client.get("/runs/forget/"))
    assert bool(files_with("FREED")) == (connection.vendor == "sqlite")
    command(*FORGET)
    assert places_of("QUIX") == places_of("LATE") == places_of("FREED") == set() and not Forgetting.objects.exists()
    assert live_reading() == (4, 3 / 4)


def test_a_worker_finishes_it_too(workspace, command):
    prepare(workspace)
    send(marked("QUIX", "u1"))
    killed_after(command, forgetting, "remove_live_runs", 1)
    assert places_of("QUIX")
    killed_after(command, space, "rewrite", 1)
    assert Forgetting.objects.exists()
    keep_retention()
    assert not places_of("QUIX") and not Forgetting.objects.exists()
