import socket
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from gauges.database import writing
from runs.actions.runs import send_runs
from runs.live.live_run import LiveRun
from runs.models import Worker
from runs.results.workspace import live_workers
from runs.work import broker, jobs, leases
from runs.work.wake import wake_evaluation, wake_live
from runs.work.workers import beat
from tests.support.services import free_port


@pytest.fixture(params=["redis", "sqlite"])
def url(request, workspace, settings):
    private = f"sqlite://{settings.STATE}/broker.sqlite3"
    settings.BROKER_URL = request.getfixturevalue("redis").url if request.param == "redis" else private
    return settings.BROKER_URL


def take_all(url, queue):
    with broker.connect(url) as connection:
        messages = iter(lambda: connection.default_channel.basic_get(queue, no_ack=True), None)
        return [message.decode()[0] for message in messages]


def test_each_living_worker_gets_one_message_after_the_commit(url):
    beat("a", "evaluations")
    beat("b", "evaluations")
    beat("c", "live")
    Worker.objects.create(name="silent", queue="evaluations", seen_at=timezone.now() - timedelta(minutes=1))
    assert live_workers() == {"evaluations": 2, "live": 1}

    with transaction.atomic():
        wake_evaluation(7)
        wake_live()
        assert take_all(url, "evaluations") == []

    assert take_all(url, "evaluations") == [[7], [7]]
    assert take_all(url, "live") == [[]]


@pytest.mark.parametrize("hangs", [False, True])
def test_a_broker_that_is_down_or_hangs_is_given_up_on(workspace, settings, hangs):
    beat("a", "live")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"redis://127.0.0.1:{silent.getsockname()[1] if hangs else free_port()}"
        settings.BROKER_URL = url
        wake_live()
    assert url in broker._failed_at


def test_a_live_run_wakes_a_worker_unless_one_is_due_for_an_earlier_run(url):
    beat("a", "live")

    def messages_for_a_run():
        send_runs([LiveRun(program="app")])
        return len(take_all(url, "live"))

    assert [messages_for_a_run(), messages_for_a_run()] == [1, 0]
    with writing():
        lease = leases.take(None)
    assert len(jobs.claim([lease], 10)) == 2
    assert messages_for_a_run() == 1
