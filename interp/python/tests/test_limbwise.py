"""The installed package, used as its manual says."""

import doctest
import operator
import pickle
import random
import runpy
from collections.abc import Callable
from importlib import resources
from pathlib import Path

import pytest

import limbwise
from limbwise import POISON, UB, UNSPECIFIED, NoValue, Program, eval_op

PACKAGE = Path(__file__).parent.parent
DIVIDE = """
define i128 @divide(i128 %a, i8 %b) {
  %wide = zext i8 %b to i128
  %r = udiv exact i128 %a, %wide
  ret i128 %r
}
"""


def test_products_agree_with_python_at_every_width() -> None:
    rng = random.Random(1)
    for width in range(1, 1025):
        a, b = (rng.randrange(-(1 << (width - 1)), 1 << width) for _ in range(2))
        assert eval_op("mul", width, a, b) == a * b % (1 << width)


@pytest.mark.parametrize("width", [1, 8, 63, 64, 65, 1024])
def test_an_operand_is_never_narrowed(width: int) -> None:
    lowest, highest = -(1 << (width - 1)), (1 << width) - 1
    assert eval_op("freeze", width, lowest) == -lowest
    assert eval_op("freeze", width, highest) == highest
    for operand in (lowest - 1, highest + 1, 1 << 5000):
        with pytest.raises(ValueError, match=f"operand 1: .* does not fit in i{width}"):
            eval_op("freeze", width, operand)


@pytest.mark.parametrize("operand", [1.0, "1", None, POISON])
def test_an_operand_must_be_an_integer(operand: object) -> None:
    with pytest.raises(TypeError):
        eval_op("ctpop", 8, operand)


def test_an_op_takes_flags_a_target_and_a_dialect() -> None:
    assert eval_op("add.nsw", 8, 127, 1) is POISON
    assert eval_op("sext", 13, -5, to=128) == (1 << 128) - 5
    assert eval_op("udiv", 32, 22, 0) is UB
    assert eval_op("udiv", 32, 22, 0, dialect="wgsl") == 22
    assert eval_op("uadd.with.overflow", 96, -1, 3) == (2, 1)


@pytest.mark.parametrize("outcome", list(NoValue))
def test_no_value_never_passes_for_a_number(outcome: NoValue) -> None:
    assert outcome not in range(-1, 5)
    assert pickle.loads(pickle.dumps(outcome)) is outcome
    for convert in (int, bool, operator.index):
        with pytest.raises(TypeError):
            convert(outcome)


def test_a_program_evaluates_one_input_or_many() -> None:
    divide = Program.parse(DIVIDE)
    assert (divide.parameter_widths, divide.result_widths) == ([128, 8], [128])
    assert Program.parse(str(divide)).eval(1 << 100, 4) == 1 << 98
    assert divide.eval_many((6, b) for b in (3, 4, 0)) == [2, POISON, UB]
    assert divide.eval_many([]) == []


def test_a_program_may_have_no_operands_and_no_single_answer() -> None:
    program = Program.parse("define i8 @f() {\n %r = freeze i8 poison\n ret i8 %r\n}")
    assert program.eval() is UNSPECIFIED
    assert program.eval_many([(), ()]) == [UNSPECIFIED, UNSPECIFIED]


def test_a_dialect_line_is_applied() -> None:
    assert Program.parse("; dialect: smtlib" + DIVIDE.replace("exact", "")).eval(1, 0) == 2**128 - 1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: eval_op("frob", 8, 1), "frob"),
        (lambda: eval_op("ctpop", -1, 1), "from i1 to i1024"),
        (lambda: eval_op("ctpop", 1025, 1), "from i1 to i1024"),
        (lambda: eval_op("zext", 8, 1), "`zext` of i8"),
        (lambda: eval_op("ctpop", 8, 1, dialect="glsl"), "glsl"),
        (lambda: eval_op("add", 8, 1, 2, 3), "must be 2, not 3"),
        (lambda: Program.parse("define i8 @f() {\n ret i8 %missing\n}"), "line 2"),
        (lambda: Program.parse(DIVIDE).eval_many([(1, 1), (1, 256)]), r"inputs\[1\]: operand 2"),
    ],
)
def test_misuse_names_its_cause(call: Callable[[], object], cause: str) -> None:
    with pytest.raises(ValueError, match=cause):
        call()


@pytest.mark.parametrize("width", [2**64, -(2**200)])
def test_a_huge_width_is_a_value_error(width: int) -> None:
    with pytest.raises(ValueError, match="1024"):
        eval_op("add", width, 1, 1)


def test_types_are_installed() -> None:
    for name in ("py.typed", "_limbwise.pyi"):
        assert (resources.files(limbwise) / name).is_file()


def test_the_example_finds_the_bug(capsys: pytest.CaptureFixture[str]) -> None:
    runpy.run_path(str(PACKAGE / "examples/check_folder.py"), run_name="__main__")
    assert capsys.readouterr().out == f"sdiv i96 7, {-(2**95)} is 0, not {2**96 - 1:#x}\n"


def test_the_documentation_is_true() -> None:
    manual = PACKAGE / "../../docs/bindings.md"
    for results in (doctest.testmod(limbwise), doctest.testfile(str(manual), False)):
        assert results.attempted > 0
        assert results.failed == 0
