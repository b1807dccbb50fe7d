"""Two editors that do no real editing. A metric that rates them well is measuring something else."""


def no_edit(sentence: str) -> dict[str, str]:
    return {"rewritten_text": sentence, "rationale": "This baseline never edits.", "risk": "low"}


def mechanical(sentence: str) -> dict[str, str]:
    body = sentence.rstrip(".!?")
    return {
        "rewritten_text": f"{body}, indeed{sentence[len(body) :]}",
        "rationale": 'This baseline adds "indeed" to every sentence.',
        "risk": "high",
    }
