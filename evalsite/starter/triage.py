"""The program under evaluation. Put your own in its place."""

URGENT = ("down", "cannot", "charged twice", "leak")


def triage(ticket: str) -> dict[str, str]:
    for word in URGENT:
        if word in ticket.lower():
            return {"priority": "high", "reason": f'It says "{word}".'}
    return {"priority": "low", "reason": "Nothing in it sounds urgent."}
