import threading
from collections import defaultdict

from gauges.core.providers.limit import Limit
from runs.work import drain, pipeline, resources
from tests.support.evaluating import TONE, VERDICT, evaluate, provider, set_up
from tests.support.model_server import Answer, ModelServer


def watch_fields(monkeypatch, classes):
    """Returns a function that names the fields which change after __init__, and which two threads use unlocked."""
    users, changed, alive = defaultdict(set), set(), []

    def note(owner, name):
        fields = object.__getattribute__(owner, "__dict__")
        if name not in fields:
            return None
        alive.append(owner)
        field = (id(owner), f"{type(owner).__name__}.{name}")
        users[field].add("lock" if "_lock" in fields and fields["_lock"].locked() else threading.current_thread().name)
        return field

    def get(owner, name):
        note(owner, name)
        return object.__getattribute__(owner, name)

    def put(owner, name, value):
        changed.add(note(owner, name))
        object.__setattr__(owner, name, value)

    for watched in classes:
        monkeypatch.setattr(watched, "__getattribute__", get)
        monkeypatch.setattr(watched, "__setattr__", put)
    return lambda: {field[1] for field in changed - {None} if len(users[field] - {"lock"}) > 1}


def test_no_field_that_changes_is_used_by_both_the_drain_and_the_loop(workspace, monkeypatch):
    classes = [
        value
        for module in (drain, resources, pipeline)
        for value in vars(module).values()
        if isinstance(value, type) and value.__module__ == module.__name__ and not issubclass(value, tuple | Exception)
    ]
    shared = watch_fields(monkeypatch, [Limit, *classes])
    with ModelServer(Answer(VERDICT, delay=0.02)) as server:
        set_up(workspace, cases=30, toml=provider(server.url), gauges=TONE)
        assert evaluate(gauges=["tone"], spend_cap=0.1).status == "paused"
    assert shared() == set()
