"""A naive generator to measure the search against: two to four random ops at a small width."""

import random

BINARY = [
    "add",
    "sub",
    "mul",
    "udiv",
    "sdiv",
    "urem",
    "srem",
    "shl",
    "lshr",
    "ashr",
    "and",
    "or",
    "xor",
]
CALLS = {"smin": 2, "umax": 2, "uadd.sat": 2, "ssub.sat": 2, "fshl": 3, "fshr": 3, "ctpop": 1}
PREDICATES = ["eq", "ne", "ult", "uge", "slt", "sge"]
WIDTHS = [2, 3, 4, 5, 8, 32, 64, 128]


def function(name: str, rng: random.Random) -> str:
    bits = rng.choice(WIDTHS)
    of, values, lines = f"i{bits}", ["%a", "%b"], []

    def operand() -> str:
        return rng.choice(values) if rng.random() < 0.7 else str(rng.getrandbits(bits))

    for step in range(rng.randint(2, 4)):
        op = rng.choice([*BINARY, *CALLS])
        if op in CALLS:
            arguments = ", ".join(f"{of} {operand()}" for _ in range(CALLS[op]))
            lines.append(f"%v{step} = call {of} @llvm.{op}.{of}({arguments})")
        else:
            lines.append(f"%v{step} = {op} {of} {rng.choice(values)}, {operand()}")
        values.append(f"%v{step}")
    returns, result = of, values[-1]
    if rng.random() < 0.5:
        lines.append(f"%c = icmp {rng.choice(PREDICATES)} {of} {result}, {operand()}")
        returns, result = "i1", "%c"
    body = "".join(f"  {line}\n" for line in [*lines, f"ret {returns} {result}"])
    return f"define {returns} @{name}({of} %a, {of} %b) {{\n{body}}}\n"


def module(seed: int, count: int) -> str:
    rng = random.Random(seed)
    declarations = [
        f"declare i{bits} @llvm.{op}.i{bits}({', '.join([f'i{bits}'] * operands)})\n"
        for op, operands in CALLS.items()
        for bits in WIDTHS
    ]
    return "".join([function(f"f{number}", rng) for number in range(count)] + declarations)
