"""Two programs whose answers depend on nothing but the ticket and the repeat."""

import os


def first(ticket):
    if "???" in ticket:
        # A program error without a traceback, which would hold this folder's path.
        return {"output": float("nan")}
    # It wavers from one repeat to the next.
    return _answer(ticket, ["down", "slow"] if os.environ.get("EVALSITE_REPEAT") == "1" else ["down"])


def second(ticket):
    if os.environ.get("TRIAGE_OUTAGE") and "leak" in ticket:
        raise ConnectionRefusedError("the service is out")
    return _answer(ticket, ["down", "cannot", "twice", "leak"])


def _answer(ticket, urgent):
    priority = "high" if any(word in ticket for word in urgent) else "low"
    return {
        "output": {"priority": priority, "reason": " ".join(ticket.split()[:4])},
        "facts": {"Words": len(ticket.split())},
        "usage": {"input_tokens": len(ticket), "output_tokens": 8, "cached_tokens": 4},
        "model": "small",
        "eligible": "test" not in ticket,
    }
