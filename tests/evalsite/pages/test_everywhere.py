"""What must hold on every page and export at once."""

from django.apps import apps

from runs.actions import evaluations
from runs.actions.evaluations import start
from runs.actions.plans import EvaluationRequest
from runs.actions.sync import require_sync, sync
from runs.models import Run
from runs.reports.exports import FORMATS
from runs.work.foreground import attend
from tests.support.evaluating import evaluate, provider, set_up
from tests.support.model_server import Answer, ModelServer

KEY = "sk-echoed-by-the-provider-0123456789"
PROMPT = '[programs.model]\nprompt = "{{ input.text }}"\nmodel = "mock/small"\n'
TONE = 'gauge tone {\n judge via prompt "Fine? {{ output }}"\n model "mock/small"\n}\n'


def pages(client, evaluation):
    paths = ["/", "/evaluations/", f"/evaluations/{evaluation.pk}/?group=-&case=0", "/runs/", "/gauges/", "/review/"]
    paths += [f"/runs/{id}/" for id in Run.objects.values_list("id", flat=True)[:4]]
    responses = [client.get(path) for path in paths]
    assert {response.status_code for response in responses} == {200}
    return [response.content.decode() for response in responses]


def test_a_key_that_a_provider_echoes_is_in_no_row_page_log_or_export(workspace, client, monkeypatch, caplog, capfd):
    monkeypatch.setenv("MOCK_API_KEY", KEY)

    def reply(request):
        return Answer(f"Your key is {request.headers['authorization']}", status=400 if "w1" in request.text else 200)

    with ModelServer(Answer(f"Incorrect key {KEY}", status=401)) as server:
        set_up(workspace, toml=PROMPT + provider(server.url) + 'api_key_env = "MOCK_API_KEY"\n', gauges=TONE)
        assert "judge its own outputs" in sync().warnings[0]
        evaluation = evaluate("model", gauges=["tone"], spend_cap=5)
        seen = [evaluation.reason, *pages(client, evaluation)]
        server.reply = reply
        evaluations.resume(evaluation, attended=True)
        assert attend(evaluation).status == "finished"
    seen += pages(client, evaluation)
    for format in FORMATS:
        exported = client.get(f"/evaluations/{evaluation.pk}/export/?format={format}")
        seen.append(b"".join(exported.streaming_content).decode())
    seen += [repr(list(model.objects.values())) for model in apps.get_models()]
    everything = "\n".join([*seen, caplog.text, *capfd.readouterr()])
    assert "Your key is" in everything
    assert "Incorrect key" in everything
    assert KEY not in everything


def test_outputs_of_a_megabyte_and_a_half_leave_every_page_small(workspace, client):
    set_up(workspace, cases=8, program="def run(text):\n    return (text + ' word') * 215_000\n")
    require_sync()
    evaluation = attend(start(EvaluationRequest("upper", "cases"), attended=True))
    assert len(Run.objects.first().output) > 1_500_000
    assert max(map(len, pages(client, evaluation))) < 200_000
