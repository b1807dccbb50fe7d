"""A file of trials, counted from 0. Each calls a tool that is named after its case and trial."""

from django.core.files.uploadedfile import SimpleUploadedFile

from tests.support.commands import jsonl

REWARDS = {"a": (1, 1, 1), "b": (1, 0, 0), "c": (0, None, 1)}


def conversation(name):
    call = {"id": "1", "type": "function", "function": {"name": name, "arguments": "{}"}}
    return [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "1", "content": "done"}]


TRIALS = jsonl(
    {"task_id": key, "trial": trial, "info": {"question": f"{key}?", "steps": [key]}, "reward": reward}
    | {"traj": conversation(f"{key}{trial}")}
    for key, rewards in REWARDS.items()
    for trial, reward in enumerate(rewards)
    if reward is not None
)
PARTS = {"repeat": "trial", "input": "info.question", "reference": "info.steps"}


def trials_file(text=TRIALS, name="trials.jsonl"):
    return SimpleUploadedFile(name, text.encode())
