import re

from tests.support.commands import jsonl, quiz_cases, write_quiz

SCRIPT = "<script>alert(1)</script>"


def test_reports_escape_text_fetch_nothing_and_state_what_they_cut(command):
    write_quiz(command)
    cases = quiz_cases(cases=210, wrong=60)
    cases[0] |= {"id": SCRIPT, "poor": SCRIPT + "x" * 5000, "kind": SCRIPT}
    command.write("quiz.jsonl", jsonl(cases))
    good, poor = command.evaluate("good"), command.evaluate("poor")
    report = command("export", poor, "--format", "html", "--group-by", "kind").stdout
    command("compare", good, poor, "--html", "change.html", code=1)
    change = (command.path / "change.html").read_text()

    for page in (report, change):
        assert "&lt;script&gt;alert(1)" in page
        assert not re.search(r'<script|src=|url\(|href="(?!data:)', page)
        assert "2,000 of 5,025 characters are shown" in page
    assert "150 of 210 pass" in report
    assert "200 of 210 runs are shown" in report
    assert "Regression on right." in change
    assert "50 of the 60 cases that changed are shown" in change


def test_a_different_experiment_shows_its_fields_and_no_change(command):
    write_quiz(command)
    ids = command.evaluate("good"), command.evaluate("poor", "--split", "dev")
    command("compare", *ids, "--html", "change.html", code=2)
    page = (command.path / "change.html").read_text()
    assert '<th scope="row">split</th><td>(none)</td><td>dev</td>' in page
    assert "P(better)" not in page
