import pytest

from tests.support.commands import Command


@pytest.fixture
def command(workspace, monkeypatch):
    return Command(workspace, monkeypatch)
