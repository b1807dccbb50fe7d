"""What the Python peers' scripts share: their arguments, the cases, and the three scorers."""

import json
import sys
from pathlib import Path

CASES = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
MODEL_URL, CONCURRENCY = sys.argv[2], int(sys.argv[3])


def scores(output: str, expected: str) -> dict[str, float]:
    found = {"exact": float(output == expected)}
    if not MODEL_URL:
        wanted = set(expected.split())
        found |= {"holds": float(expected in output), "recall": len(wanted.intersection(output.split())) / len(wanted)}
    return found
