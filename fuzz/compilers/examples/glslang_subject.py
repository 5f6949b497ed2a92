"""A subject for `limbwise fuzz --on 'shader:python3 glslang_subject.py'`.

It lowers a program to GLSL, with each value an array of 32-bit words, and has glslang compile that.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HEADER = """#version 450
layout(local_size_x = 64) in;
layout(set = 0, binding = 0) readonly buffer Inputs { uint inputs[]; };
layout(set = 0, binding = 1) buffer Outputs { uint outputs[]; };
void main() {
uint row = gl_GlobalInvocationID.x;
"""

# The operands are {a}, {b} and {c}, and the result is {r}. The first operand has {n} words and the
# result {m}. {top} is the position of the first operand's sign bit in its last word.
EACH = "for (int i = 0; i < {m}; i++) "
WIDEN = EACH + "{r}[i] = i < {n} ? {a}[min(i, {n} - 1)] : fill;"
OPS = {
    "and": EACH + "{r}[i] = {a}[i] & {b}[i];",
    "or": EACH + "{r}[i] = {a}[i] | {b}[i];",
    "xor": EACH + "{r}[i] = {a}[i] ^ {b}[i];",
    "select": EACH + "{r}[i] = {a}[0] != 0u ? {b}[i] : {c}[i];",
    "add": """uint carry = 0u, x, y;
        for (int i = 0; i < {n}; i++) {{
            {r}[i] = uaddCarry(uaddCarry({a}[i], {b}[i], x), carry, y);
            carry = x | y;
        }}""",
    "sub": """uint borrow = 0u, x, y;
        for (int i = 0; i < {n}; i++) {{
            {r}[i] = usubBorrow(usubBorrow({a}[i], {b}[i], x), borrow, y);
            borrow = x | y;
        }}""",
    "mul": """for (int i = 0; i < {n}; i++) {r}[i] = 0u;
        for (int i = 0; i < {n}; i++) {{
            uint carry = 0u, high, low, x, y;
            for (int j = 0; i + j < {n}; j++) {{
                umulExtended({a}[i], {b}[j], high, low);
                {r}[i + j] = uaddCarry(uaddCarry({r}[i + j], low, x), carry, y);
                carry = high + x + y;
            }}
        }}""",
    "icmp.eq": "{r}[0] = uint({a} == {b});",
    "icmp.ult": """{r}[0] = 0u;
        for (int i = 0; i < {n}; i++) if ({a}[i] != {b}[i]) {r}[0] = uint({a}[i] < {b}[i]);""",
    "trunc": EACH + "{r}[i] = {a}[i];",
    "zext": "uint fill = 0u; " + WIDEN,
    "sext": "uint fill = 0u - ({a}[{n} - 1] >> {top}); "
    + WIDEN
    + " {r}[{n} - 1] |= fill << {top};",
}


def glsl(request: dict[str, Any]) -> str:
    widths: list[int] = request["widths"]
    sizes = [(width + 31) // 32 for width in widths]

    def row_of(values: list[int]) -> list[tuple[str, str]]:
        """Each word of these values, and its index in their buffer."""
        words = [f"v{value}[{i}]" for value in values for i in range(sizes[value])]
        return [(word, f"row * {len(words)}u + {at}u") for at, word in enumerate(words)]

    lines = [f"uint v{value}[{size}];" for value, size in enumerate(sizes)]
    lines += [f"{word} = inputs[{at}];" for word, at in row_of(request["parameters"])]
    for value, text in request["constants"]:
        words = [int(text, 16) >> 32 * i & 0xFFFFFFFF for i in range(sizes[value])]
        lines += [f"v{value}[{i}] = {word:#x}u;" for i, word in enumerate(words)]
    for instruction in request["instructions"]:
        operands, [result] = instruction["operands"], instruction["results"]
        names = {name: f"v{value}" for name, value in zip("abc", operands, strict=False)}
        n, m, top = sizes[operands[0]], sizes[result], (widths[operands[0]] - 1) % 32
        code = OPS[instruction["op"]].format(r=f"v{result}", n=n, m=m, top=top, **names)
        mask = 0xFFFFFFFF >> -widths[result] % 32
        lines += [f"{{ {code} }}", f"v{result}[{m - 1}] &= {mask:#x}u;"]
    lines += [f"outputs[{at}] = {word};" for word, at in row_of(request["returns"])]
    return HEADER + "\n".join(lines) + "\n}\n"


def main() -> None:
    request = json.load(sys.stdin)
    if request["protocol"] != 1:
        sys.exit("this speaks protocol 1 only")
    if any(instruction["op"] not in OPS for instruction in request["instructions"]):
        print(json.dumps({"skip": "an op is not implemented"}))
        return
    with tempfile.TemporaryDirectory() as folder:
        module = Path(folder, "shader.spv")
        command = ["glslangValidator", "-V", "--stdin", "-S", "comp", "-o", str(module)]
        # glslang logs to standard output, which is for the module alone.
        subprocess.run(command, input=glsl(request).encode(), stdout=sys.stderr, check=True)
        sys.stdout.buffer.write(module.read_bytes())


main()
