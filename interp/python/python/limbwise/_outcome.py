"""What an evaluation gives."""

import enum
from typing import NoReturn, TypeAlias


class NoValue(enum.Enum):
    """Why a result has no single right answer. It is neither a number nor true or false."""

    POISON = "poison"
    """A flag or an edge rule was broken; any answer is right."""
    UNSPECIFIED = "unspecified"
    """It depends on `undef` or on a frozen poison."""
    UB = "ub"
    """Undefined behaviour, or a trap. Every result of that evaluation is `UB`."""

    def __bool__(self) -> NoReturn:
        # Otherwise a poisoned comparison would pass an `if`.
        raise TypeError(f"{self} is neither true nor false")

    def __str__(self) -> str:
        return self.value


Outcome: TypeAlias = int | NoValue
"""One result. An `int` is the unsigned reading of its bits."""

Result: TypeAlias = Outcome | tuple[Outcome, ...]
"""The outcome, or a tuple of them if there are several results."""
