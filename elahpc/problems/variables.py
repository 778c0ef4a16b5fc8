"""One variable of a problem: real, integer, ordinal or categorical, and perhaps logarithmic or conditional.

Inside elahpc every value is a number. That of a label is its position among the choices.
"""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, PlainSerializer, model_validator

from elahpc.errors import InputError
from elahpc.problems.bounds import check_bounds
from elahpc.settings import Settings, listed

Label = str | int | float | bool

_MOST_STEPS = 1024  # an integer with more values is as good as real
_STEP_GRAIN = 2.0**-20


def _labels(given: Any) -> tuple[Label, ...]:
    if isinstance(given, (set, frozenset)):
        raise InputError("needs a list, since a set has no order")
    labels, seen = listed(given), set()
    for label in labels:
        if not isinstance(label, Label) or label != label or label == "":
            raise InputError(f"a label is text, a number, true or false, not {label!r:.60}")
        if label in seen:
            raise InputError(f"has {label!r} twice")
        seen.add(label)
    return tuple(labels)


def _conditions(given: Any) -> Any:
    if not isinstance(given, Mapping | tuple):
        raise InputError(f"needs values by variable, such as {{'solver': 'sgd'}}, not {given!r:.60}")
    return tuple((name, _labels(values)) for name, values in dict(given).items())


class Variable(Settings):
    """A declaration. For a sample it may leave out the bounds, which the rows then give."""

    low: float | None = None
    high: float | None = None
    log: bool = False
    integer: bool = False
    choices: Annotated[tuple[Any, ...] | None, BeforeValidator(lambda v: v if v is None else _labels(v))] = (
        None
    )
    ordered: bool = False
    """Whether the choices are ordinal, and rise as they are listed."""
    when: Annotated[
        tuple[tuple[str, tuple[Any, ...]], ...],
        BeforeValidator(_conditions),
        PlainSerializer(lambda when: {name: list(values) for name, values in when}),
    ] = ()
    """It is active where each of these variables has one of the values given."""
    conditional: bool = False
    """Whether an empty cell of a sample means that it is inactive, when no rule says where."""

    @classmethod
    def of(cls, name: str, declared: Any) -> "Variable":
        """From a table of keys or a pair (low, high). An error starts with the name."""
        try:
            if isinstance(declared, Variable):
                return declared
            if isinstance(declared, Mapping):
                return cls(**{str(key): value for key, value in declared.items()})
            low, high = check_bounds(listed(declared), 1, ["it"])[0]
            return cls(low=low, high=high)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None

    @model_validator(mode="after")
    def _check(self) -> Self:
        ends = [end for end in (self.low, self.high) if end is not None]
        if self.choices is not None and (ends or self.log or self.integer):
            raise InputError("a variable with choices takes no low, high, log or integer")
        if self.ordered and self.choices is None:
            raise InputError("ordered needs the choices, from the lowest to the highest")
        if len(ends) == 1:
            raise InputError("needs both low and high")
        if ends:
            check_bounds(ends, 1, ["it"])
        if ends and self.log and ends[0] <= 0:
            raise InputError(f"a logarithmic variable must be above 0, but low is {ends[0]:g}")
        if self.integer and any(end % 1 or abs(end) > 2**53 for end in ends):
            raise InputError(f"an integer needs whole bounds within ±2^53, not {ends[0]:g} and {ends[1]:g}")
        return self

    @property
    def is_complete(self) -> bool:
        return self.choices is not None or self.low is not None

    @property
    def is_categorical(self) -> bool:
        return self.choices is not None and not self.ordered

    @property
    def is_discrete(self) -> bool:
        return self.integer or self.choices is not None

    @property
    def ends(self) -> tuple[float, float]:
        """The least and the greatest number of a complete variable."""
        if self.choices is not None:
            return 0.0, len(self.choices) - 1.0
        assert self.low is not None and self.high is not None
        return self.low, self.high

    def decode(self, unit: np.ndarray) -> np.ndarray:
        """Numbers from a design in [0, 1]. Each whole number gets a full cell, the two ends included."""
        low, high = self.ends
        top = high + self.is_discrete
        if self.log:
            numbers = np.clip(np.exp(math.log(low) + unit * (math.log(top) - math.log(low))), low, high)
            return np.floor(numbers) if self.integer else numbers
        if self.is_discrete:
            return low + np.minimum(high - low, np.floor(unit * (top - low)))
        return low + unit * (high - low)

    def encode(self, numbers: np.ndarray) -> np.ndarray:
        """Numbers on the unit scale that features see.

        The step between whole numbers has few binary digits, so that equal distances stay exactly equal.
        """
        low, high = self.ends
        if self.log:
            return (np.log(numbers) - math.log(low)) / (math.log(high) - math.log(low))
        if self.is_discrete and high - low < _MOST_STEPS:
            return (numbers - low) * (round(1 / max(high - low, 1) / _STEP_GRAIN) * _STEP_GRAIN)
        return (numbers - low) / (high - low)

    def values(self, numbers: np.ndarray) -> list[Label]:
        """What the numbers stand for: labels, Python's integers or floats."""
        if self.choices is not None:
            return [self.choices[position] for position in numbers.astype(np.int64).tolist()]
        return (numbers.astype(np.int64) if self.integer else numbers).tolist()
