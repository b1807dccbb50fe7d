from tests.support.commands import jsonl, write_quiz

# The planted defect: any output that holds the answer passes.
LENIENT = """
import json, sys
for record in map(json.loads, sys.stdin):
    print(json.dumps({"ok": record["reference"]["answer"] in record["output"]["text"]}), flush=True)
"""


def test_an_exec_judge_is_probed_at_the_paths_that_are_named(command):
    write_quiz(command)
    rows = [{"question": f"Where is {who}?", "answer": f"{who} is at the old mill"} for who in ("Mara", "Ivo")]
    command.write("quiz.jsonl", jsonl(rows))
    command.write("lenient.py", LENIENT)
    command.write("quiz.gauges", 'gauge holds { judge via exec "python3 lenient.py" streaming }')
    paths = "--output", "output.text", "--source", "input.question", "--reference", "reference.answer"
    found = command.json("audit", "holds", "--dataset", "quiz", *paths)
    assert (found["probes"]["reference"], found["probes"]["empty"], found["errors"]) == (1, 0, 0)
    assert "padding_free" in [finding["kind"] for finding in found["findings"]]
