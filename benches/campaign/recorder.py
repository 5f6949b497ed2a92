"""An `exec:` subject that runs nothing, and appends each program and some of its inputs to a file."""

import json
import sys

ROWS = 16

with open(sys.argv[1], "a", encoding="utf-8") as record:
    for line in sys.stdin:
        request = json.loads(line)
        # The program that tries a subject out has no instruction.
        if request["instructions"]:
            inputs = request["inputs"]
            request["inputs"] = inputs[:: max(1, len(inputs) // ROWS)]
            print(json.dumps(request), file=record, flush=True)
        print(json.dumps({"id": request["id"], "skip": "recorded"}), flush=True)
