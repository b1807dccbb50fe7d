"""Two rule-based editors. The cautious one shortens stock phrases; the bold one also cuts hedges and turns passives."""

import re

STOCK_PHRASES = {
    r"due to the fact that": "because",
    r"in spite of the fact that": "although",
    r"in the event that": "if",
    r"in order to": "to",
    r"prior to": "before",
    r"at this point in time": "now",
    r"on a daily basis": "daily",
    r"a large number of": "many",
    r"a small number of": "a few",
    r"each and every": "every",
    r"made a decision": "decided",
    r"make an attempt": "try",
    r"in the process of ": "",
    r"(returned|merged?) (?:back|together)": r"\1",
    r"(?:end|free) (result|gift)": r"\1",
    r"(nodded) (?:his|her) head": r"\1",
    r"(?:very|basically|actually) ": "",
}
BOLD_CUTS = {
    r"it (?:seems|is possible) that ": "",
    r"(?:perhaps|probably|almost|nearly|really|truly|completely|just),? ": "",
    r"two (twins)": r"\1",
    r"there was (.+?) that ": r"\1 ",
    r"on top of": "on",
    r"^the (.+?) (?:was|were) (\w+ed) by ((?:the |an? )?\w+)": r"\3 \2 the \1",
}


def edit(sentence: str, rules: dict[str, str], risk: str) -> dict[str, str]:
    text, replaced = sentence, []
    for pattern, replacement in rules.items():
        rule = re.compile(rf"\b{pattern}", re.IGNORECASE)
        replaced += [f'"{match[0].strip()}"' for match in rule.finditer(text)]
        text = rule.sub(replacement, text)
    if not replaced:
        return {"rewritten_text": sentence, "rationale": "No rule applies.", "risk": "low"}
    return {"rewritten_text": text[:1].upper() + text[1:], "rationale": f"Rewrote {', '.join(replaced)}.", "risk": risk}


def cautious(sentence: str) -> dict[str, str]:
    return edit(sentence, STOCK_PHRASES, "low")


def bold(sentence: str) -> dict[str, str]:
    return edit(sentence, STOCK_PHRASES | BOLD_CUTS, "medium")
