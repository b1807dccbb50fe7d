"""Scores a reason by its length, and fails on one that speaks of an invoice."""

import json
import sys

output = json.load(sys.stdin)["output"]
reason = output if isinstance(output, str) else output["reason"]
if "invoice" in reason:
    sys.exit("cannot judge invoices")
print(json.dumps({"score": max(0, 1 - len(reason) / 40), "ok": len(reason) < 20}))
