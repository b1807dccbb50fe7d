"""The fixtures that all tests share.

`workspace` and `client` work in this process. `cli`, `stack` and `page` drive real processes in another workspace.
EVALSITE_TEST_DATABASE=postgresql puts both kinds on PostgreSQL.
"""

import gc
import os
import shutil
from functools import cache

import pytest
from django.db import connection

from tests.support.browser import chromium, watched_page
from tests.support.commands import Command
from tests.support.layers import refuse_front_end_queries
from tests.support.services import Postgres, Redis
from tests.support.stack import Cli, Stack, Workspace

ON_POSTGRESQL = os.environ.get("EVALSITE_TEST_DATABASE") == "postgresql"


def pytest_configure(config):
    config.addinivalue_line("markers", "store: works on the store in this process, so it can run on either database")


def pytest_collection_finish():
    """The collector need not go through every module and test again and again."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"transactional_db", "db"} & set(item.fixturenames) and "page" not in item.fixturenames:
            item.add_marker("store")


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.stop()


@pytest.fixture
def redis():
    server = Redis()
    yield server
    server.stop()


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request, tmp_path_factory):
    """Each pytest process has a store of its own. SQLite's is a file, so that threads share it as they do in use."""
    if ON_POSTGRESQL:
        connection.settings_dict.update(
            HOST="127.0.0.1", PORT=request.getfixturevalue("postgres").port, USER="postgres"
        )
    else:
        file = str(tmp_path_factory.mktemp("store") / "evalsite.sqlite3")
        connection.settings_dict["NAME"] = connection.settings_dict["TEST"]["NAME"] = file


@pytest.fixture(scope="session")
def django_db_keepdb():
    """The store goes with its folder. Dropping it would fail while some thread still holds a connection."""
    return True


@pytest.fixture
def workspace(transactional_db, settings, tmp_path):
    """An empty workspace and store. `.path` is its folder, and `.write(path, text)` puts a file there.

    A query that a front end makes by itself fails the test.
    """
    from gauges.gauge_versions import add_built_in

    folder = Workspace(tmp_path.resolve() / "workspace")
    settings.WORKSPACE = folder.path
    settings.STATE = folder.path / ".evalsite"
    settings.STATE.mkdir(mode=0o700)
    add_built_in()
    with connection.execute_wrapper(refuse_front_end_queries):
        yield folder


@pytest.fixture
def client(workspace, client):
    """Django's test client, signed in to `workspace`."""
    from evalsite.access import sign_in_cookie

    name, value = sign_in_cookie()
    client.cookies[name] = value
    return client


@pytest.fixture
def command(workspace, monkeypatch):
    """The `evalsite` command inside this process, on `workspace`."""
    return Command(workspace, monkeypatch)


@pytest.fixture(scope="session")
def new_cli(request, tmp_path_factory):
    """Makes a Cli in an empty workspace with an empty store, for a fixture of any scope.

    Migrating takes seconds, so the store is a copy of one that a first command has made. An `unused` one has none yet.
    """

    @cache
    def opened(postgresql):
        cli = make(postgresql=postgresql, unused=True)
        cli("list", code=0)
        return cli

    def make(*, postgresql=ON_POSTGRESQL, unused=False):
        cli = Cli(tmp_path_factory.mktemp("workspace").resolve())
        if postgresql:
            like = None if unused else opened(True).env["EVALSITE_DATABASE_URL"]
            cli.env["EVALSITE_DATABASE_URL"] = request.getfixturevalue("postgres").new_database(like)
        elif not unused:
            shutil.copytree(opened(False).path / ".evalsite", cli.path / ".evalsite")
        return cli

    return make


@pytest.fixture
def cli(new_cli):
    return new_cli()


@pytest.fixture
def unused_cli(new_cli):
    return new_cli(unused=True)


@pytest.fixture
def stack(cli):
    """`evalsite up` in `cli`'s workspace. To write files or pass flags first, use `with Stack(cli, "--demo")`."""
    with Stack(cli) as running:
        yield running


@pytest.fixture
def page(monkeypatch):
    """Sign in with `page.goto(stack.link)`. A console error or a request off this machine fails the test."""
    # Playwright runs an event loop in this thread, beside which Django would refuse every query.
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    with chromium() as browser:
        watched = watched_page(browser)
        yield watched
        assert watched.problems == []
