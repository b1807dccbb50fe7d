"""An exec judge: it reads one record on stdin and prints one decision."""

import json
import sys

from compare_field import decide

print(json.dumps(decide(json.load(sys.stdin), "team")))
