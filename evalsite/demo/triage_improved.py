"""Ticket triage by better rules: whole words, the body as well as the title, and requests told from incidents."""

import re

PRIORITIES = {
    "low": r"not urgent|no rush|typo|how do i|where is|feature|suggestion|idea|please add|could you|would be nice",
    "high": r"down|outage|crash(es)?|nobody|everyone|all (users|customers)|50[03]|locked out|cannot log in|login"
    r"|security|breach|leak(ed)?|phishing|erased|charged twice",
}
TEAMS = {
    "security": r"security|breach|leak(ed)?|phishing|suspicious",
    "billing": r"invoices?|refund|billing|payments?|charged|receipt|price|card",
    "identity": r"login|log in|sign in|passwords?|sso|role|invite|two-factor",
    "platform": r"down|outage|crash(es)?|api|database|slow|webhooks?|50[03]",
}


def first_match(text: str, rules: dict[str, str], default: str) -> str:
    return next((label for label, pattern in rules.items() if re.search(rf"\b({pattern})\b", text)), default)


def triage(ticket: dict[str, str]) -> dict:
    text = f"{ticket['title']} {ticket.get('body') or ''}".lower()
    assessment = {"priority": first_match(text, PRIORITIES, "medium"), "team": first_match(text, TEAMS, "product")}
    return {"output": assessment, "facts": [{"name": "Assessment", "key": ticket.get("id"), "value": assessment}]}
