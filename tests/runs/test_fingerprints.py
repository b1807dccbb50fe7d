"""What a release freezes. A failure here means that stored versions and bundles would no longer match new ones."""

import hashlib

import pytest

from gauges.gauge_versions import find_gauge
from gauges.metric_versions import find_metric
from tests.support.evaluating import CORRECT, provider, queue, set_up

PROGRAM = "def run(text):\n    return text\n"
JUDGE = "print('{}')\n"
PROMPT = '[programs.model]\nprompt = "{{ input.text }}"\nmodel = "mock/small"\ntemperature = 0\nconcurrency = 2\n'
GAUGES = """
gauge checked {
  judge via exec "python3 judge.py"
  inputs correct
  range 0 to 5
  expect mean at most 2
}
gauge people { judge via review }
"""
METRIC = '{"candidate":"output","pass_at":1.0,"reference":"reference.answer","weights":{"exact_match":1.0}}'


def sha(text):
    return hashlib.sha256(text if isinstance(text, bytes) else text.encode()).hexdigest()


CASES = [
    sha('{"id":"b","input":{"text":"\\u00e9"},"meta":{"n":1.5},"reference":{"answer":"B"},"split":"dev"}'),
    sha('{"id":"7","input":{"text":"a"},"meta":{"n":2},"reference":{"answer":"A"},"split":null}'),
]
CORRECT_VERSION = sha(
    '{"chance_field":"ok","definition":' + METRIC + ',"files":{},"inputs":{},"kind":"metric",'
    '"lower_is_better":false,"range":null,"timeout":60.0}'
)
CHECKED_VERSION = sha(
    '{"chance_field":null,"definition":{"arguments":["python3","judge.py"],"streaming":false},'
    '"files":{"judge.py":"' + sha(JUDGE) + '"},"inputs":{"correct":"' + CORRECT_VERSION + '"},"kind":"exec",'
    '"lower_is_better":true,"range":[0.0,5.0],"timeout":60.0}'
)


@pytest.fixture
def evaluation(workspace):
    # Nothing here runs, so the provider is never called.
    set_up(workspace, program=PROGRAM, toml=PROMPT + provider("http://provider.invalid/v1"), gauges=CORRECT + GAUGES)
    workspace.write("judge.py", JUDGE)
    workspace.write(
        "cases.jsonl",
        '{"id": "b", "split": "dev", "text": "é", "answer": "B", "n": 1.5}\n'
        '{"id": 7, "text": "a", "answer": "A", "n": 2}\n',
    )
    return queue()


def test_the_fingerprints_of_metric_and_gauge_versions(evaluation):
    assert find_metric("exact@v1").fingerprint == sha(METRIC)
    assert find_gauge("correct").version.fingerprint == CORRECT_VERSION
    assert find_gauge("checked").version.fingerprint == CHECKED_VERSION
    assert find_gauge("people").version.fingerprint == sha('{"kind":"review"}')
    assert find_gauge("std.latency").version.fingerprint == sha(
        '{"chance_field":null,"definition":{"gauge":"std.latency"},"files":{},"inputs":{},"kind":"std",'
        '"lower_is_better":true,"range":null,"timeout":60.0}'
    )


def test_the_fingerprints_of_program_versions(evaluation):
    python = '{"config":{"python":"program:run"},"files":{"program.py":"' + sha(PROGRAM) + '"}}'
    prompt = '{"config":{"model":"mock/small","prompt":"{{ input.text }}","temperature":0.0},"files":{}}'
    assert evaluation.program_version.fingerprint == sha(python)
    assert queue("model").program_version.fingerprint == sha(prompt)


def test_the_fingerprint_of_a_dataset_version(evaluation):
    assert evaluation.dataset_version.fingerprint == sha("".join(CASES))


def test_the_fingerprints_of_the_protocols_cases_and_gauges(evaluation):
    content = sha(bytes.fromhex("".join(sorted(CASES))))
    assert evaluation.protocol.stored["cases"]["fingerprint"] == sha('{"content":"' + content + '","count":2}')
    assert evaluation.protocol.stored["gauges"]["fingerprint"] == sha(
        '{"failure_score":0.0,"versions":{'
        '"checked":{"kind":"exec","metric":null,"model":null,"version":"' + CHECKED_VERSION + '"},'
        '"correct":{"kind":"metric","metric":"exact@v1","model":null,"version":"' + CORRECT_VERSION + '"}}}'
    )
