"""A PostgreSQL, a PgBouncer and a Redis of the tests' own, on loopback."""

import glob
import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack

from tests.support.needs import missing


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def until(check, seconds=60):
    """The first true value of `check()`."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {check.__code__}"
        time.sleep(0.05)
    return value


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Postgres:
    def __init__(self):
        # Debian keeps the server's programs off the PATH.
        found = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None)
        if not found:
            missing("PostgreSQL is not installed")
        programs = os.path.dirname(os.path.realpath(found))
        self.folder = tempfile.mkdtemp(prefix="evalsite-postgres-")
        self.port = free_port()
        self.numbers = itertools.count()
        options = {"cwd": self.folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        if os.geteuid() == 0:
            # PostgreSQL refuses to run as root.
            shutil.chown(self.folder, "nobody")
            options["user"] = "nobody"
        initdb = [f"{programs}/initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale"]
        subprocess.run([*initdb, "--no-sync"], check=True, **options)
        server = [f"{programs}/postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F"]
        self.process = subprocess.Popen(server, **options)
        ready = [f"{programs}/pg_isready", "-q", "-h", "127.0.0.1", "-p", str(self.port), "-U", "postgres"]
        until(lambda: subprocess.run(ready).returncode == 0)

    def new_database(self, like=None):
        """The URL of an empty database, or of a copy of the one at another URL."""
        import psycopg

        server, name = f"postgresql://postgres@127.0.0.1:{self.port}", f"workspace{next(self.numbers)}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}" + (f" TEMPLATE {like.rpartition('/')[2]}" if like else ""))
        return f"{server}/{name}"

    def stop(self):
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()
        shutil.rmtree(self.folder)


class PgBouncer:
    """In transaction mode, before a Postgres. It takes its sessions in rotation, so none follows one client."""

    def __init__(self, postgres):
        program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
        if not program:
            missing("PgBouncer is not installed")
        self.postgres, self.port = postgres, free_port()
        settings = os.path.join(postgres.folder, f"pgbouncer-{self.port}.ini")
        with open(settings, "w") as file:
            file.write(
                f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=postgres\n"
                f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
                "auth_type = any\npool_mode = transaction\nserver_round_robin = 1\n"
            )
        user = "nobody" if os.geteuid() == 0 else None
        self.process = subprocess.Popen([program, "-q", settings], user=user)
        until(lambda: listening(self.port))

    def new_database(self, sessions=3):
        """The URL of an empty database, to which the pool holds several sessions."""
        import psycopg

        url = self.postgres.new_database().replace(f":{self.postgres.port}/", f":{self.port}/")
        with ExitStack() as clients:
            for _ in range(sessions):
                clients.enter_context(psycopg.connect(url)).execute("SELECT 1")
        return url

    def stop(self):
        self.process.kill()
        self.process.wait()


class Redis:
    def __init__(self):
        self.program = shutil.which("redis-server") or shutil.which("valkey-server")
        if not self.program:
            missing("Redis is not installed")
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        command = [self.program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        until(lambda: listening(self.port))

    def stop(self):
        self.process.kill()
        self.process.wait()
