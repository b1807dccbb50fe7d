import re

from playwright.sync_api import expect

from evalsite.client import Client
from tests.support.model_server import ModelServer
from tests.support.sets import calls, reply, set_up_prompts, widest_gap
from tests.support.stack import Stack


def test_four_prompts_on_two_models_pause_at_one_cap_and_one_resume_ranks_them(cli, page):
    with ModelServer(reply) as server:
        set_up_prompts(cli, server, "abcd")
        with Stack(cli) as stack:
            page.goto(stack.link)
            page.goto(f"{stack.url}/new/evaluation/?program=a&repeats=1&spend_cap=0.2")
            page.get_by_text("Rank it against more").click()
            for name in ("b", "c", "d", "mock/small", "mock/large"):
                page.get_by_label(name, exact=True).check()
            expect(page.locator("#plan")).to_contain_text(re.compile("48 runs.*8 variants", re.DOTALL))
            page.get_by_role("button", name="Start").click()

            expect(page.get_by_text("The spend cap of $0.20 is reached")).to_be_visible(timeout=20_000)
            assert [each["status"] for each in stack.api("sets/3")["evaluations"]] == ["paused"] * 8
            assert 20 <= len(server.requests) <= 22
            page.get_by_role("button", name="Resume all").click()
            page.wait_for_url("**/rank/?ids=*")
            assert list(calls(server.requests).values()) == [1] * 48
            assert widest_gap(server.requests) <= 3

            client = Client(stack.url, stack.token)
            started = client.start_set(["a", "upper"], "cases", "mock/large", gauges="correct", limit=2)
            assert [client.wait(each.id).gauges["correct"].passes for each in started] == [2, 2]
