"""Checks a constant folder's signed division against Limbwise, and finds its bug."""

from itertools import product

from limbwise import NoValue, Program

WIDTH = 96


def fold_sdiv(a: int, b: int) -> int:
    """Wrong: Python's `//` rounds down, and `sdiv` rounds towards zero."""
    return (a // b) % (1 << WIDTH)


def main() -> None:
    inputs = list(product([0, 7, -1, 2, -(1 << (WIDTH - 1))], repeat=2))
    answers = Program.of_op("sdiv", WIDTH).eval_many(inputs)
    for (a, b), answer in zip(inputs, answers, strict=True):
        if isinstance(answer, NoValue):
            continue  # Any result is right.
        if (folded := fold_sdiv(a, b)) != answer:
            print(f"sdiv i{WIDTH} {a}, {b} is {answer}, not {folded:#x}")
            return


if __name__ == "__main__":
    main()
