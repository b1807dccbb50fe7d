"""The kinds of judge that the gauge form offers, and how far each can be trusted."""

from dataclasses import dataclass

COMMON = "common"


@dataclass(frozen=True)
class Offer:
    """`field` is the form's field at which a refusal of this judge is shown."""

    kind: str
    title: str
    reason: str
    field: str


OFFERS = (
    Offer(COMMON, "Common check", "Equals, contains, a number or valid JSON. Exact, and needs no script.", "candidate"),
    Offer("exec", "Exec", "Your own validator, in a sandbox. It cannot be talked round.", "command"),
    Offer("labels", "Labels", "Ground truth from a file. It is about the scenario, not the output.", "labels_file"),
    Offer("metric", "Metric", "A frozen gate and weights. Repeatable, but a proxy: audit it.", "metric"),
    Offer("coerce", "Coerce", "A model with typed parameters and a typed reply. Paid.", "judge"),
    Offer("prompt", "Prompt", "A model and a prompt. Quickest to write, easiest to please. Paid.", "template"),
    Offer("review", "Review", "You label runs by keyboard, to check the other judges against.", "kind"),
)

SCRIPT_TEMPLATE = """import json
import sys

record = json.load(sys.stdin)
output, reference = record["output"], record["reference"]

if not reference:
    decision = {"skip": True, "reason": "There is no reference."}
else:
    expected = next(iter(reference.values()))
    ok = str(expected).strip().lower() == str(output).strip().lower()
    decision = {"ok": ok, "reason": f"expected {expected!r}, got {output!r}"}

print(json.dumps(decision))
"""
