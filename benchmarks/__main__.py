"""Run the benchmarks, or those named, and print a Markdown table."""

import argparse
import os
import shlex
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks import (
    classes,
    deleting,
    evaluating,
    forgetting,
    groups,
    growth,
    live,
    pages,
    ranks,
    redaction,
    scale_out,
    searching,
    startup,
    steps,
    watching,
)
from benchmarks.large import LIVE_RUNS
from benchmarks.measuring import Bench, pace

BENCHMARKS = {
    "w1": evaluating.instant_program,
    "w2": evaluating.model_calls,
    "w3": evaluating.exec_judge,
    "live": live.live_runs,
    "lone": live.lone_runs,
    "groups": groups.many_live_runs,
    "watch": watching.watched_ingest,
    "traces": live.long_traces,
    "redact": redaction.masked_ingest,
    "pages": pages.many_observations,
    "search": searching.text_search,
    "classes": classes.confusion_matrix,
    "rank": ranks.eight_variants,
    "steps": steps.long_run,
    "up": startup.first_page,
    "growth": growth.ten_times,
    "workers": scale_out.three_workers,
    "delete": deleting.large_delete,
    "forget": forgetting.forget_and_expire,
}
ISOLATED = "EVALSITE_BENCH_ISOLATED"


def isolate() -> None:
    """Start again with loopback as the only network: promptfoo reports usage, and its viewer listens everywhere."""
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    again = shlex.join([sys.executable, "-m", "benchmarks", *sys.argv[1:]])
    command = ["unshare", "--net", *as_root, "sh", "-c", f"ip link set lo up && exec {again}"]
    os.execvpe("unshare", command, os.environ | {ISOLATED: "1"})


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--peers", type=Path, help="the folder that benchmarks/peers/install.sh filled")
    parser.add_argument("--beside", type=Path, help="another installed `evalsite`, for `live` to time in turn")
    parser.add_argument("--rounds", type=int, default=3, help="a time is the median of this many runs")
    parser.add_argument("--keep", type=Path, help="leave the workspaces in this folder")
    parser.add_argument("--live-runs", type=int, default=LIVE_RUNS, help="in the large workspace; a multiple of 2,000")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {min(unknown)}")
    if (beside := options.beside and options.beside.absolute()) and not beside.is_file():
        parser.error(f"--beside names the command, such as .venv/bin/evalsite, and {beside} is no file")
    if options.peers and ISOLATED not in os.environ:
        isolate()
    print("| Work | Measure | Result |\n|---|---|---|")
    with tempfile.TemporaryDirectory(prefix="evalsite-bench-") as scratch:
        bench = Bench(options.keep or Path(scratch), options.peers, options.rounds, options.live_runs, beside)
        for name in options.names or BENCHMARKS:
            paces = [pace()]
            for measure, result in BENCHMARKS[name](bench):
                print(f"| {name} | {measure} | {result} |", flush=True)
                paces.append(pace())
            seen = f"median {median(paces):.1f} ms, from {min(paces):.1f} to {max(paces):.1f}"
            print(f"| {name} | the machine's pace between those | {seen} |", flush=True)


main()
