"""What a Python process says of one case, as an Outcome. host/__main__.py describes a reply."""

from gauges.core import jsontext
from gauges.core.config import Config, ProgramConfig
from gauges.core.jsontext import JSON
from gauges.core.providers.bill import Refusal
from gauges.core.providers.secrets import Secrets
from runs.programs import envelope
from runs.programs.contract import Outcome
from runs.programs.model_calls import account, check_completions
from runs.programs.processes import present_log
from runs.programs.step_file import give_steps, read_trail


class Replies:
    def __init__(self, program: ProgramConfig, config: Config, secrets: Secrets) -> None:
        self._program, self._config, self._secrets = program, config, secrets

    def parse(self, text: str) -> dict[str, JSON]:
        try:
            reply = jsontext.loads(text)
            return self._secrets.hide_within(reply) if self._secrets.appear_in(text) else reply
        except (ValueError, RecursionError) as fault:
            return {"error": f"What the program returned cannot be read: {fault}."}

    def outcome(self, reply: dict[str, JSON], steps: str, *, ended: bool) -> Outcome:
        if "error" in reply:
            outcome = Outcome(error=reply["error"], model=envelope.declared_model(self._program))
        else:
            outcome = envelope.to_outcome(reply["value"], self._program, self._config)
        outcome.latency_ms = reply.get("ms")
        outcome.libraries = reply.get("libraries")
        if "log" in reply:
            outcome.log = present_log(reply["log"], self._secrets)
        if "refused" in reply:
            kind, pause = reply["refused"]
            outcome.refusal = Refusal(kind, pause, limited="limited" in reply, vague="vague" in reply)
        if "calls" in reply:
            account(outcome, reply["calls"], self._program, self._config)
        elif "completions" in reply:
            check_completions(outcome, reply["completions"], self._program, self._config)
        if steps or outcome.steps:
            trail = read_trail(steps, self._secrets, ended=ended)
            seen = reply.get("calls") or reply.get("completions") or ()
            give_steps(outcome, trail, self._program, self._config, seen=len(seen))
        return outcome
