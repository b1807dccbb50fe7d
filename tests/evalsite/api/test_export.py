import json

from django.core.files.uploadedfile import SimpleUploadedFile


def download(client, path):
    response = client.get(f"/api/v1/{path}")
    assert response["Content-Disposition"].startswith("attachment")
    return b"".join(response.streaming_content)


def test_runs_cases_and_a_comparison_come_as_files(api, quiz, client):
    poor, good = (api.evaluate(program)["id"] for program in ("poor", "good"))
    runs = [json.loads(line) for line in download(client, f"evaluations/{poor}/export").splitlines()]
    assert [run["observations"]["right"]["score"] for run in runs] == [1] * 4 + [0] * 8
    assert b"improvement" in download(client, f"compare/report?baseline={poor}&candidate={good}").lower()
    cases = SimpleUploadedFile("cases.jsonl", download(client, "datasets/quiz/export"))
    copy = api.upload("datasets/copy/upload", cases)
    assert copy["current"]["fingerprint"] == api.get("datasets/quiz")["current"]["fingerprint"]
    assert api.get(f"evaluations/{poor}/export", format="pdf", status=422)["field"] == "format"


def test_a_bundle_brings_a_deleted_evaluation_back(api, quiz, client):
    id = api.evaluate("poor")["id"]
    bundle = download(client, f"evaluations/{id}/export?format=bundle")
    client.delete(f"/api/v1/evaluations/{id}?confirm={id}")
    assert api.upload("bundles", SimpleUploadedFile("cut.bundle", bundle[:-200]), status=422)["field"] == "file"
    assert api.get("evaluations")["total"] == 0
    reading = api.upload("bundles", SimpleUploadedFile("poor.bundle", bundle), status=201)["gauges"]["right"]
    assert (reading["n"], reading["passes"]) == (12, 4)
