"""The real `evalsite` command, and a real `evalsite up`, in a folder of the test's."""

import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import urllib.request
from contextlib import closing
from pathlib import Path

import psutil

from tests.support.services import free_port, until

EVALSITE = str(Path(sys.executable).with_name("evalsite"))


def running(processes):
    """Those of some psutil processes that have not ended. A container may leave the dead unreaped."""
    return [process for process in processes if process.is_running() and _command(process)]


def _command(process):
    try:
        return " ".join(process.cmdline())
    except psutil.NoSuchProcess:
        return ""


class Workspace:
    def __init__(self, path):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)

    def write(self, path, content):
        file = self.path / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file


class Cli(Workspace):
    """`cli("list", "--json")` runs the command to its end. `env` is its whole environment, and may be changed."""

    def __init__(self, path, *, executable=EVALSITE, **env):
        super().__init__(path)
        self.executable = Path(executable)
        # As in an activated environment, where `python3` is the interpreter that runs the tests.
        self.env = os.environ | {"PATH": f"{self.executable.parent}{os.pathsep}{os.environ['PATH']}"} | env

    def __call__(self, *arguments, code=None, input=None, env=None):
        """A CompletedProcess with text output. With `code`, any other exit code fails the test."""
        return self.tool("evalsite", *arguments, code=code, input=input, env=env)

    def tool(self, name, *arguments, code=None, input=None, env=None):
        """The same for any program of this environment, such as python."""
        done = subprocess.run(
            [self.executable.with_name(name), *map(str, arguments)],
            cwd=self.path,
            env=self.env | (env or {}),
            input=input or "",
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert "Traceback (most recent call last)" not in done.stderr or done.returncode == 0, done.stderr
        assert code in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def json(self, *arguments, code=0):
        return json.loads(self(*arguments, "--json", code=code).stdout)

    def query(self, sql):
        """Rows straight from the store, past all of the product's code."""
        if url := self.env.get("EVALSITE_DATABASE_URL"):
            import psycopg

            database = psycopg.connect(url, autocommit=True)
        else:
            database = sqlite3.connect(self.path / ".evalsite/evalsite.sqlite3", timeout=30, isolation_level=None)
        with closing(database):
            cursor = database.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def start(self, *arguments, **options):
        """The command's Popen, in a process group of its own, as a shell would start it."""
        command = [self.executable, *map(str, arguments)]
        return subprocess.Popen(command, cwd=self.path, env=self.env, text=True, process_group=0, **options)


class Stack:
    """`evalsite up` in a Cli's workspace. `link` signs a browser in."""

    def __init__(self, cli, *arguments):
        self.cli = cli
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.output = tempfile.NamedTemporaryFile("a", suffix=".log")  # noqa: SIM115
        self.process = cli.start(
            "up", "--port", self.port, "--no-browser", *arguments, stdout=self.output, stderr=self.output
        )
        try:
            until(lambda: "?token=" in self.log() or self.process.poll() is not None)
            assert self.process.poll() is None, self.log()
        except BaseException:
            self.stop()
            raise
        self.token = cli.env.get("EVALSITE_TOKEN") or (cli.path / ".evalsite/token").read_text().strip()
        self.link = f"{self.url}/?token={self.token}"

    def log(self):
        return Path(self.output.name).read_text()

    def api(self, path, body=None):
        """The JSON at /api/v1/`path`. With a body it is a POST."""
        request = urllib.request.Request(
            f"{self.url}/api/v1/{path}",
            None if body is None else json.dumps(body).encode(),
            {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"},
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as response:
            return json.load(response)

    def child(self, word):
        """The supervised process with this word in its command, such as "redis", "up.web" or "celery live"."""
        children = psutil.Process(self.process.pid).children
        return until(lambda: next((child for child in children() if word in _command(child)), None))

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(30)
        finally:
            self.process.kill()
            # pytest shows this beside a failed test.
            print(self.log())

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop()
