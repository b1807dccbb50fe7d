"""The names that fields usually have."""

from gauges.core.tables.fields import loose

IDS = ("id", "case_id", "case", "scenario", "task_id", "sample_id", "example_id", "uid", "uuid")
SPLITS = ("split", "partition")
INPUTS = (
    *("input", "inputs", "question", "prompt", "query", "instruction", "problem", "text", "sentence", "ticket"),
    *("message", "messages", "context", "passage", "choices", "vars"),
)
REFERENCES = ("reference", "references", "target", "answer", "answers", "ideal", "gold", "goldanswer", "groundtruth")
WEAK_REFERENCES = ("label", "canonical_solution", "solution", "correct_answer")
REFERENCE_PREFIXES = ("expected", "reference")
OUTPUTS = ("response", "completion", "generation", "actual", "modelanswer")
# Such a field, as gpt_answer, may be an output or a reference, but hardly the input.
ANSWER_ENDINGS = ("answer", "response", "reply", "completion")
CONVERSATIONS = ("traj", "trajectory", "transcript", "conversation")
REPEATS = (
    *("repeat", "trial", "epoch", "attempt", "repetition", "rep", "rollout", "repeat_index", "trial_id", "trial_index"),
    *("sample_index", "run", "seed", "test_idx"),
)
VERDICTS = ("reward", "score", "success", "pass", "passed", "ok", "correct", "iscorrect")
FACTS = (*VERDICTS, "scores", "output", "error", "events", "usage", "modelusage", "tokenusage", "latencyms")
PROGRAMS = ("prompt_idx", "program", "model", "agent", "provider", "variant")


def looks_like_reference(field: str) -> bool:
    return loose(field) in REFERENCES or loose(field).startswith(REFERENCE_PREFIXES)


def is_usual(field: str) -> bool:
    known = (*IDS, *SPLITS, *INPUTS, *WEAK_REFERENCES, *OUTPUTS, "output")
    return loose(field) in map(loose, known) or looks_like_reference(field)
