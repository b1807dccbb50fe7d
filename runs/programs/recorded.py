"""Programs whose outputs exist already: in the cases, or in a file with an id and an output in each row."""

from collections.abc import Mapping
from pathlib import Path

from gauges.core import sourcefiles
from gauges.core.config import Config, ProgramConfig
from gauges.core.record import CASE_ROOTS, MissingPath, Record
from gauges.core.tables.keyed import read_outputs
from runs.programs.added_outputs import INPUTS, input_digest, read_inputs
from runs.programs.contract import Outcome, Source
from runs.programs.envelope import to_outcome


def freeze(program: ProgramConfig, workspace: Path, config: Config) -> Source:
    name = program.recorded or ""
    if name.partition(".")[0] in CASE_ROOTS and not (workspace / name).is_file():
        return Source(uses_model=False)
    content = sourcefiles.read(workspace, name)
    read_outputs(content, name)
    return Source({sourcefiles.relative(workspace, name): content}, uses_model=False)


class Recording:
    """Looks outputs up by case, which is why it is no Runner: those see the input alone."""

    def __init__(self, program: ProgramConfig, files: Mapping[str, bytes], config: Config) -> None:
        self.program, self.config = program, config
        self.name = program.recorded or ""
        self.outputs = next((read_outputs(content, path) for path, content in files.items() if path != INPUTS), None)
        self.inputs = read_inputs(files)
        # Outputs that were added to a dataset are in no file of the workspace.
        self.source = "This program" if self.inputs else self.name

    def play(self, case: Record) -> Outcome:
        try:
            output = case.at(self.name) if self.outputs is None else self.outputs[case.scenario or ""]
        except (MissingPath, KeyError):
            return Outcome(error=f"{self.source} holds no output for case {case.scenario}.")
        if self.inputs and self.inputs[case.scenario or ""] != input_digest(case.input):
            return Outcome(error=f"Its output for case {case.scenario} answers another input.")
        return to_outcome(output, self.program, self.config)
