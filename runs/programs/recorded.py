"""Programs whose outputs exist already: in the cases, or in a file with an id and an output in each row."""

from collections.abc import Mapping
from pathlib import Path

from gauges.core import sourcefiles
from gauges.core.config import Config, ProgramConfig
from gauges.core.record import CASE_ROOTS, MissingPath, Record
from gauges.core.tables.keyed import Recorded, read_recorded
from gauges.core.tables.repeats import RecordedRun
from runs.programs.added_outputs import INPUTS, input_digest, read_inputs, unpack
from runs.programs.contract import Outcome, Source
from runs.programs.envelope import read_facts, to_outcome


def freeze(program: ProgramConfig, workspace: Path, config: Config) -> Source:
    name = program.recorded or ""
    if name.partition(".")[0] in CASE_ROOTS and not (workspace / name).is_file():
        return Source(uses_model=False)
    content = sourcefiles.read(workspace, name)
    read_recorded(content, name)
    return Source({sourcefiles.relative(workspace, name): content}, uses_model=False)


def recorded_in(files: Mapping[str, bytes]) -> Recorded | None:
    """None for a program that replays a field of the cases."""
    for path, content in files.items():
        if path != INPUTS:
            return unpack(content) if INPUTS in files else read_recorded(content, path)
    return None


class Recording:
    """Looks outputs up by case, which is why it is no Runner: those see the input alone."""

    def __init__(self, program: ProgramConfig, files: Mapping[str, bytes], config: Config) -> None:
        self.program, self.config = program, config
        self.name = program.recorded or ""
        self.recorded = recorded_in(files)
        self.inputs = read_inputs(files)
        # Outputs that were added to a dataset are in no file of the workspace.
        self.source = "This program" if self.inputs else self.name

    def play(self, case: Record, repeat: int | None = None) -> Outcome:
        """Without `repeat`, the case's first. One that was not recorded is no failure, so it is ineligible."""
        try:
            run = self._find(case, repeat)
        except (MissingPath, KeyError):
            return Outcome(error=f"{self.source} holds no output for case {case.scenario}.")
        if self.inputs and self.inputs[case.scenario or ""] != input_digest(case.input):
            return Outcome(error=f"Its output for case {case.scenario} answers another input.")
        if run is None:
            return Outcome(error=f"Repeat {repeat} of case {case.scenario} was not recorded.", eligible=False)
        outcome = (
            Outcome(run.output, error=run.error) if run.error else to_outcome(run.output, self.program, self.config)
        )
        outcome.eligible &= run.eligible
        outcome.facts = [*read_facts({name: value for name, value in run.facts.items() if name}), *outcome.facts]
        return outcome

    def _find(self, case: Record, repeat: int | None) -> RecordedRun | None:
        if self.recorded is None:
            return RecordedRun(case.at(self.name))
        if runs := self.recorded.runs.get(case.scenario or ""):
            return runs.get(repeat or min(runs))
        return RecordedRun(self.recorded.outputs[case.scenario or ""])
