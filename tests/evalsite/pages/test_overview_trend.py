from tests.support.evaluating import evaluate, set_up, write_cases
from tests.support.pages import send


def test_the_sparkline_has_a_point_for_each_evaluation_until_there_are_live_runs(client, workspace):
    def line():
        return client.get("/").context["cards"][0].trend

    set_up(workspace)
    workspace.write(
        "evalsite.toml",
        (workspace.path / "evalsite.toml").read_text().replace('python = "program:run"', 'recorded = "meta.said"'),
    )
    for right in (10, 20, 40):
        assert right == 10 or line() == []
        write_cases(workspace, 40, said=lambda i, right=right: f"W{i}" if i < right else "no")
        evaluate()
    assert line() == [0.25, 0.5, 1]
    send(*[{"output": output, "reference": {"answer": "A"}} for output in "A" * 30 + "B" * 10])
    assert line() == [1, 1, 1, 0]
