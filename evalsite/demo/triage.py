"""Ticket triage by keywords. It reads only the title and matches inside words, so "download" counts as "down"."""

PRIORITIES = {
    "high": ("down", "outage", "crash", "urgent", "security", "login", "log in", "breach", "leak"),
    "low": ("feature", "please add", "suggestion", "typo", "how do i", "nice"),
}
TEAMS = {
    "identity": ("login", "log in", "password", "sso", "account"),
    "billing": ("invoice", "refund", "billing", "payment", "charged"),
    "security": ("security", "breach", "leak"),
    "platform": ("down", "outage", "crash", "api", "database", "slow"),
}


def first_match(title: str, rules: dict[str, tuple[str, ...]], default: str) -> str:
    return next((label for label, words in rules.items() if any(word in title for word in words)), default)


def triage(ticket: dict[str, str]) -> dict:
    title = ticket["title"].lower()
    assessment = {"priority": first_match(title, PRIORITIES, "medium"), "team": first_match(title, TEAMS, "product")}
    return {"output": assessment, "facts": [{"name": "Assessment", "key": ticket.get("id"), "value": assessment}]}
