"""A bit-precise interpreter for integer programs from i1 to i1024.

>>> eval_op("add", 8, -1, 3)
2
>>> eval_op("add.nsw", 8, 127, 1) is POISON
True
"""

from typing import Final

from ._limbwise import Program, eval_op
from ._outcome import NoValue, Outcome, Result

POISON: Final = NoValue.POISON
UNSPECIFIED: Final = NoValue.UNSPECIFIED
UB: Final = NoValue.UB

__all__ = ["POISON", "UB", "UNSPECIFIED", "NoValue", "Outcome", "Program", "Result", "eval_op"]
