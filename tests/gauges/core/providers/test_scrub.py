import pytest

from gauges.core.config import Config
from gauges.core.providers.secrets import scrub

CONFIG = Config(providers={"p": {"base_url": "http://localhost/v1", "api_key_env": "ODDLY_NAMED"}})


@pytest.mark.parametrize("name", ["ODDLY_NAMED", "EVALSITE_TOKEN", "SOME_API_KEY", "GH_TOKEN", "DB_PASSWORD"])
def test_keys_are_hidden_as_they_are_and_inside_urls(monkeypatch, name):
    monkeypatch.setenv(name, "k3y/with+signs\n")
    assert scrub("bad k3y/with+signs at ?k=k3y%2Fwith%2Bsigns", CONFIG) == "bad [hidden] at ?k=[hidden]"


@pytest.mark.parametrize(
    ("name", "value"), [("ODDLY_NAMED", "ollama"), ("SORT_KEY", "priority"), ("MAX_TOKENS", "1000-2000")]
)
def test_stand_ins_and_settings_are_left_alone(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert scrub(f"about {value}", CONFIG) == f"about {value}"
