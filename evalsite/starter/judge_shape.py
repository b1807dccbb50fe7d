"""An exec judge: it reads one record on stdin and prints one decision."""

import json
import sys

output = json.load(sys.stdin)["output"]
ok = isinstance(output, dict) and output.get("priority") in ("high", "low") and bool(output.get("reason"))
print(json.dumps({"ok": ok, "reason": "" if ok else "It needs a priority of high or low, and a reason."}))
