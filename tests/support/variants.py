"""Variants of one program, each with its own mistakes and costs, evaluated on 40 cases."""

from tests.support.evaluating import CORRECT, evaluate, provider, set_up

PROGRAM = """
def variant(wrong=0, crashes=0, ineligible=0, tokens=None, unpriced=0, dearer=0):
    def run(text):
        number = int(text[1:])
        if number < crashes:
            raise ValueError("down")
        is_priced = tokens and number >= unpriced
        usage = {"input_tokens": tokens + (number < dearer), "output_tokens": 0} if is_priced else None
        return {"output": "no" if number < wrong else text.upper(), "usage": usage, "eligible": number >= ineligible}

    return run
"""


def evaluate_variants(workspace, *, gauges=CORRECT, cases=40, **variants):
    """The evaluations' ids. Each count in a variant's settings is of the first cases, and a token costs $0.001."""
    program, toml = PROGRAM, provider("http://127.0.0.1:9/v1")
    for name, settings in variants.items():
        model = settings.get("model", "mock/small")
        own = {key: value for key, value in settings.items() if key not in ("model", "repeats")}
        program += f"\n{name} = variant(**{own!r})"
        toml += f'[programs.{name}]\npython = "program:{name}"\nmodel = "{model}"\n'
    set_up(workspace, cases=cases, program=program, toml=toml, gauges=gauges)
    return [evaluate(name, repeats=each.get("repeats", 1)).pk for name, each in variants.items()]
