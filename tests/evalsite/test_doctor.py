from tests.support.evaluating import TONE, provider
from tests.support.model_server import ModelServer
from tests.support.services import free_port


def test_each_part_is_tried_though_others_fail(cli):
    cli.write("evalsite.toml", f'[providers.gone]\nbase_url = "http://127.0.0.1:{free_port()}/v1"\n')
    cli.env["EVALSITE_BROKER_URL"] = f"redis://:hunter2@127.0.0.1:{free_port()}/0"

    report = cli.json("doctor")

    assert not report.pop("providers")["gone"]["ok"]
    assert {part for part, finding in report.items() if finding["ok"]} == {"store", "config", "sandbox", "redaction"}
    assert "evalsite up" in report["workers"]["detail"]
    assert "hunter2" not in report["broker"]["detail"]


def test_a_broken_config_is_a_finding(cli, redis):
    cli.write("evalsite.toml", "exec_alow = []")
    lines = cli("doctor", env={"EVALSITE_BROKER_URL": redis.url}, code=0).stdout.splitlines()
    assert any(line.startswith("NO  config") and "exec_alow" in line for line in lines)
    assert any(line.startswith("ok  broker") for line in lines)


def test_a_provider_must_have_the_models_that_are_asked_of_it(cli):
    with ModelServer(models=["small"]) as server:
        cli.write("evalsite.toml", 'default_judge_model = "mock/small"\n' + provider(server.url))
        detail = "it lists small ($1,000 in and $0 out per million tokens, by evalsite.toml)"
        assert cli.json("doctor")["providers"] == {"mock": {"ok": True, "detail": detail}}

        cli.write("all.gauges", TONE.replace("mock/small", "mock/large"))
        cli("sync")
        finding = cli.json("doctor")["providers"]["mock"]
    assert not finding["ok"]
    assert 'does not list "large"' in finding["detail"]
