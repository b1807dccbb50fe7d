import pytest

from evalsite.pages import runs as page
from runs.models import Run
from tests.support.evaluating import evaluate, set_up


def test_a_page_that_follows_a_relation_by_itself_fails_its_test(client, workspace, monkeypatch):
    set_up(workspace)
    evaluate()
    bare = Run.objects.first()
    assert client.get(f"/runs/{bare.pk}/").status_code == 200
    monkeypatch.setattr(
        page, "find_run", lambda id: Run.objects.select_related("program_version__program", "case").get(pk=id)
    )
    with pytest.raises(AssertionError, match=r"evalsite/pages/runs.py:\d+ queries the store"):
        client.get(f"/runs/{bare.pk}/")
