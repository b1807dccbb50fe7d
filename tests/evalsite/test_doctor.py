from tests.support.services import free_port


def test_each_part_is_tried_though_others_fail(cli):
    cli.write("evalsite.toml", f'[providers.gone]\nbase_url = "http://127.0.0.1:{free_port()}/v1"\n')
    cli.env["EVALSITE_BROKER_URL"] = f"redis://:hunter2@127.0.0.1:{free_port()}/0"

    report = cli.json("doctor")

    assert not report.pop("providers")["gone"]["ok"]
    assert {part for part, finding in report.items() if finding["ok"]} == {"store", "config", "sandbox"}
    assert "evalsite up" in report["workers"]["detail"]
    assert "hunter2" not in report["broker"]["detail"]


def test_a_broken_config_is_a_finding(cli, redis):
    cli.write("evalsite.toml", "exec_alow = []")
    lines = cli("doctor", env={"EVALSITE_BROKER_URL": redis.url}, code=0).stdout.splitlines()
    assert any(line.startswith("NO  config") and "exec_alow" in line for line in lines)
    assert any(line.startswith("ok  broker") for line in lines)
