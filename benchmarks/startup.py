"""From the command to the first page, and what it then costs to leave it running."""

import subprocess
import time
import urllib.request
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks import peers, workloads
from benchmarks.measuring import Bench, Rows, require
from tests.support.services import free_port
from tests.support.stack import EVALSITE

SETTLE_SECONDS, IDLE_SECONDS = 8, 20
TOKEN = "a-token-for-the-benchmark-alone"


def first_page(bench: Bench) -> Rows:
    cli = workloads.prepare(bench.workspace("up"), 1000, workloads.METRIC_GAUGES + workloads.EXEC_GAUGE)
    cli("eval", "instant", "--dataset", "cases", code=0)
    # This fills the text index, which would otherwise be work for the time that counts as idle.
    cli("runs", "--search", "refund", code=0)
    up, env = [EVALSITE, "up", "--no-browser", "--port"], cli.env | {"EVALSITE_TOKEN": TOKEN}
    without_redis = env | {"PATH": str(Path(EVALSITE).parent)}
    viewers = [("evalsite, Redis", up, cli.path, env), ("evalsite, SQLite broker", up, cli.path, without_redis)]
    for name, command, folder, environment in [*viewers, *peers.viewers(bench)]:
        rounds = [_serve(command, folder, environment, idle=not round) for round in range(bench.rounds)]
        seconds = sorted(seconds for seconds, _ in rounds)[len(rounds) // 2]
        yield name, f"first page {seconds:.2f} s; idle {rounds[0][1]}"


def _serve(command: Sequence[str], folder: Path, env: Mapping[str, str], *, idle: bool) -> tuple[float, str]:
    port = free_port()
    request = urllib.request.Request(f"http://127.0.0.1:{port}/", headers={"Authorization": f"Bearer {TOKEN}"})
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    began = time.perf_counter()
    server = psutil.Popen([*command, str(port)], cwd=folder, env=env, **quiet)
    try:
        page = b""
        while b"<html" not in page.lower():
            require(server.poll() is None and time.perf_counter() - began < 120, f"{command} served no page")
            with suppress(OSError):
                page = urllib.request.urlopen(request, timeout=60).read()
            time.sleep(0.02)
        return time.perf_counter() - began, _idle_cost(server) if idle else ""
    finally:
        family = [server, *server.children(recursive=True)]
        server.terminate()
        for survivor in psutil.wait_procs(family, timeout=10)[1]:
            survivor.kill()


def _idle_cost(server: psutil.Process) -> str:
    time.sleep(SETTLE_SECONDS)
    family = [server, *server.children(recursive=True)]

    def cpu_seconds() -> float:
        return sum(sum(process.cpu_times()[:2]) for process in family)

    before = cpu_seconds()
    time.sleep(IDLE_SECONDS)
    share = (cpu_seconds() - before) / IDLE_SECONDS
    return f"{sum(process.memory_full_info().pss for process in family) / 2**20:.0f} MiB PSS, {share:.1%} of a core"
