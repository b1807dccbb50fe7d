"""A derived gauge: minutes lost on a ticket, from other gauges' scores. The rates are made up for the demo."""

import json
import sys

inputs = json.load(sys.stdin)["inputs"]
minutes = {
    "wrong_priority": 20 * (1 - inputs["priority_correct"]),
    "wrong_team": 10 * (1 - inputs["team_correct"]),
    "waiting": round(inputs["std.latency"] / 60_000, 2),
}
print(json.dumps({"score": sum(minutes.values()), "components": minutes}))
