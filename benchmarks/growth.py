"""Ten times the cases: how time and memory grow."""

from benchmarks import workloads
from benchmarks.measuring import Bench, Rows, Timed, timed_command

SIZES = (10_000, 100_000)
STEPS = {
    "import": workloads.IMPORT,
    "eval": ("eval", "instant", "--dataset", "cases", "--json"),
    "export": ("export", "1"),
}


def ten_times(bench: Bench) -> Rows:
    few, many = (_steps(bench, cases) for cases in SIZES)
    for step in STEPS:
        growth = (
            f"{many[step].seconds / few[step].seconds:.1f}× the time, {many[step].mib / few[step].mib:.2f}× the memory"
        )
        yield f"{step}, {SIZES[0]:,} to {SIZES[1]:,} cases", f"{few[step]} to {many[step]}: {growth}"


def _steps(bench: Bench, cases: int) -> dict[str, Timed]:
    cli = bench.workspace("growth")
    workloads.declare(cli, workloads.METRIC_GAUGES)
    workloads.write_cases(cli.path, cases)
    return {step: timed_command(cli, *arguments, keep_output=False) for step, arguments in STEPS.items()}
