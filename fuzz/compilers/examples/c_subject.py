"""A subject for `--on 'exec:python3 c_subject.py ./field.so' --fn NAME=SPEC`, on a C library.

It calls `void check_NAME(const uint32_t *in, uint32_t *out)` for each row. The operands lie one
after the other, and so do the results, each as 32-bit limbs with the lowest first.
"""

import ctypes
import itertools
import json
import sys
from typing import Any

library = ctypes.CDLL(sys.argv[1])


def answer(request: dict[str, Any]) -> dict[str, Any]:
    function = getattr(library, f"check_{request['name']}", None)
    if function is None:
        return {"skip": f"the library has no check_{request['name']}"}
    takes, gives = (
        [(request["widths"][value] + 31) // 32 * 4 for value in request[key]]
        for key in ("parameters", "returns")
    )
    spans = list(itertools.pairwise([0, *itertools.accumulate(gives)]))

    def call(row: list[str]) -> list[str]:
        operands = zip(row, takes, strict=True)
        packed = b"".join(int(text, 16).to_bytes(size, "little") for text, size in operands)
        output = ctypes.create_string_buffer(sum(gives))
        function(packed, output)
        return [hex(int.from_bytes(output.raw[start:end], "little")) for start, end in spans]

    return {"results": [call(row) for row in request["inputs"]]}


for line in sys.stdin:
    request = json.loads(line)
    print(json.dumps({"id": request["id"], **answer(request)}), flush=True)
