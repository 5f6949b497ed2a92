"""A subject for `limbwise fuzz --on 'exec:python3 exec_subject.py'`, on Python's own integers."""

import json
import sys
from collections.abc import Callable
from typing import Any


def signed(value: int, width: int) -> int:
    return value - (value >> (width - 1) << width)


# Each takes the width of its first operand, then the operands. An oversized shift is poison: any
# result will do, but it must not exhaust the memory.
OPS: dict[str, Callable[..., int]] = {
    "add": lambda _, a, b: a + b,
    "sub": lambda _, a, b: a - b,
    "mul": lambda _, a, b: a * b,
    "udiv": lambda _, a, b: a // b,
    "urem": lambda _, a, b: a % b,
    "and": lambda _, a, b: a & b,
    "or": lambda _, a, b: a | b,
    "xor": lambda _, a, b: a ^ b,
    "shl": lambda n, a, b: a << min(b, n),
    "lshr": lambda n, a, b: a >> min(b, n),
    "ashr": lambda n, a, b: signed(a, n) >> min(b, n),
    "trunc": lambda _, a: a,
    "zext": lambda _, a: a,
    "sext": lambda n, a: signed(a, n),
    "icmp.eq": lambda _, a, b: a == b,
    "icmp.ult": lambda _, a, b: a < b,
    "icmp.slt": lambda n, a, b: signed(a, n) < signed(b, n),
    "select": lambda _, a, b, c: b if a else c,
}


def run(request: dict[str, Any], row: list[str]) -> list[str]:
    widths = request["widths"]
    known = [*request["constants"], *zip(request["parameters"], row, strict=True)]
    values = {index: int(text, 16) for index, text in known}
    for instruction in request["instructions"]:
        operands, [result] = instruction["operands"], instruction["results"]
        value = OPS[instruction["op"]](widths[operands[0]], *(values[i] for i in operands))
        values[result] = value % (1 << widths[result])
    return [hex(values[index]) for index in request["returns"]]


def answer(request: dict[str, Any]) -> dict[str, Any]:
    if request["protocol"] != 1:
        return {"reject": "this speaks protocol 1 only"}
    if any(instruction["op"] not in OPS for instruction in request["instructions"]):
        return {"skip": "an op is not implemented"}
    return {"results": [run(request, row) for row in request["inputs"]]}


for line in sys.stdin:
    request = json.loads(line)
    print(json.dumps({"id": request["id"], **answer(request)}), flush=True)
