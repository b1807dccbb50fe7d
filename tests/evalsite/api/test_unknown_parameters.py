import re


def test_every_route_reports_an_unknown_parameter_and_takes_its_own(api, client):
    paths = api.get("openapi.json")["paths"]
    assert len(paths) > 50
    for path, operations in paths.items():
        address = re.sub(r"\{\w+\}", "1", path)
        for method, operation in operations.items():
            own = "".join(f"{each['name']}=1&" for each in operation["parameters"] if each["in"] == "query")
            answer = client.generic(method.upper(), f"{address}?{own}_=1&regoin=de")
            assert (answer.status_code, answer.json()["field"]) == (422, "regoin"), (method, path)


def test_the_refusal_lists_what_the_route_takes(api):
    assert api.get("pins", 422, **{"meta.region": "de"})["error"].startswith(
        "Unknown query parameter meta.region. This route takes limit, offset"
    )
    assert api.get("runs", 422, region="de")["error"].endswith("meta.NAME.")
