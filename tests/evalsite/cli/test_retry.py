from tests.support.evaluating import edit, evaluate, set_up


def test_a_retry_says_when_its_gauge_has_changed_and_points_to_rescore(command, client, workspace):
    set_up(workspace, gauges='gauge amount { judge via exec "python3 ./judge.py" }')
    workspace.write("judge.py", "raise SystemExit(1)")
    id = evaluate().pk
    page = f"/evaluations/{id}/"
    assert "Retry errors" in client.get(page).text and "old version" not in client.get(page).text
    edit(workspace, "all.gauges", 'exec "python3 ./judge.py"', "metric exact@v1")
    way = f"evalsite rescore {id} --gauge amount"
    assert way in command("retry", id).stderr
    shown = client.get(page).text
    assert f'To judge by the current one, rescore. <a class="button small" href="{page}rescore/">' in shown
    assert way not in shown
    assert f"again. amount changed after evaluation {id} began" in client.post(f"{page}retry/", follow=True).text
