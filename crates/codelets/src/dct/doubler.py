"""A codelet: one line of JSON comes in for each step, and one goes out."""

import json
import sys

for line in sys.stdin:
    step = json.loads(line)
    number = (step["inputs"]["number"] or {}).get("I")
    outputs = {"double": {"I": step["fields"]["factor"] * number}} if isinstance(number, int | float) else {}
    print(json.dumps({"outputs": outputs}), flush=True)
