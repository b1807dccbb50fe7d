"""The decision that both triage judges make: does one field of the output equal the reference's?"""


def decide(record: dict, field: str) -> dict:
    expected = record["reference"].get(field)
    if not expected:
        return {"skip": True, "reason": f"This run has no reference {field}."}
    output = record["output"]
    given = output.get(field) if isinstance(output, dict) else None
    return {"ok": given == expected, "reason": f"Expected {expected}, got {given or 'nothing'}."}
