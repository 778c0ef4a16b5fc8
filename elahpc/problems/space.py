"""The variables of a problem, by name, and the way from a design in the unit cube to what a function sees."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any, Self

import numpy as np
import pandas as pd

from elahpc.errors import InputError, unknown
from elahpc.limits import check_sample_size
from elahpc.problems.variables import Label, Variable


@dataclass(frozen=True)
class Space:
    """Arrays of `numbers` are (rows, dim), and hold reals, whole numbers and the positions of labels."""

    names: tuple[str, ...]
    variables: tuple[Variable, ...]

    @classmethod
    def of(cls, declared: Any) -> Self:
        """From declarations by name, each a `Variable`, its keys, or (low, high)."""
        if not isinstance(declared, Mapping) or not declared:
            raise InputError("variables must give (low, high) by name, such as {'span': (8, 14)}")
        check_sample_size(0, len(declared))
        for name in declared:
            if not (isinstance(name, str) and name.strip() and name.isprintable()):
                raise InputError(f"a variable's name must be one line of text, not {name!r}")
        space = cls(tuple(declared), tuple(Variable.of(*item) for item in declared.items()))
        for name, variable in zip(space.names, space.variables, strict=True):
            if not variable.is_complete:
                raise InputError(f"{name}: needs low and high, or choices")
        space.active(np.empty((0, space.dim)))  # checks the conditions
        return space

    @property
    def dim(self) -> int:
        return len(self.names)

    @property
    def bounds(self) -> np.ndarray:
        """(dim, 2), of the numbers."""
        return np.array([variable.ends for variable in self.variables])

    def plain(self) -> dict[str, dict[str, Any]]:
        """The declarations, as JSON or TOML can hold them."""
        return {
            name: variable.model_dump(mode="json", exclude_defaults=True)
            for name, variable in zip(self.names, self.variables, strict=True)
        }

    def decode(self, unit: np.ndarray) -> np.ndarray:
        """The numbers of a design in the unit cube. An inactive cell has one too."""
        return np.column_stack([one.decode(u) for one, u in zip(self.variables, unit.T, strict=True)])

    def encode(self, numbers: np.ndarray) -> np.ndarray:
        """The numbers in the unit box, with labels evenly spaced."""
        return np.column_stack([one.encode(x) for one, x in zip(self.variables, numbers.T, strict=True)])

    @cached_property
    def _conditions(self) -> list[tuple[int, int, list[float]]]:
        """Each as a variable's column, its parent's, and the numbers wanted there. Parents come first."""
        column, found = {name: i for i, name in enumerate(self.names)}, []
        rules = {name: dict(one.when) for name, one in zip(self.names, self.variables, strict=True)}
        try:
            order = [name for name in TopologicalSorter(rules).static_order() if name in rules]
        except CycleError as error:
            raise InputError(f"the conditions go round in a circle: {', '.join(error.args[1])}") from None
        for name in order:
            for parent, values in rules[name].items():
                if parent not in column:
                    raise InputError(f"{name}: when: {unknown('variable', parent, self.names)}")
                wanted = _numbers_of(values, self.variables[column[parent]], f"{name}: when: {parent}")
                found.append((column[name], column[parent], wanted))
        return found

    def active(self, numbers: np.ndarray) -> np.ndarray:
        """(rows, dim): where a variable's conditions hold, and the variables that they name are active."""
        active = np.ones(numbers.shape, dtype=bool)
        for column, parent, wanted in self._conditions:
            active[:, column] &= np.isin(numbers[:, parent], wanted) & active[:, parent]
        return active

    def points(self, numbers: np.ndarray) -> list[dict[str, Label]]:
        """Each row as a function receives it: the values of its active variables, by name."""
        columns = [one.values(x) for one, x in zip(self.variables, numbers.T, strict=True)]
        return [
            {name: value for name, value, used in zip(self.names, row, flags, strict=True) if used}
            for row, flags in zip(zip(*columns, strict=True), self.active(numbers).tolist(), strict=True)
        ]

    def table(self, numbers: np.ndarray, shown: np.ndarray | None = None) -> pd.DataFrame:
        """The rows with labels as pandas' categories, and the cells `shown`: by default the active."""
        shown = self.active(numbers) if shown is None else shown
        columns: dict[str, Any] = {}
        for name, one, x, used in zip(self.names, self.variables, numbers.T, shown.T, strict=True):
            if one.choices is not None:
                codes = np.where(used, x, -1).astype(np.int64)
                columns[name] = pd.Categorical.from_codes(codes, pd.Index(one.choices), one.ordered)
            else:
                kind = ("Int64" if one.when else "int64") if one.integer else "float64"
                columns[name] = pd.Series(np.where(used, x, np.nan)).astype(kind)
        return pd.DataFrame(columns)


def _numbers_of(values: tuple[Label, ...], variable: Variable, where: str) -> list[float]:
    """The numbers of the values that a condition names."""
    if not variable.is_discrete:
        raise InputError(f"{where} is real, and a condition needs an integer or a variable with choices")
    low, high = variable.ends
    for value in values:
        if variable.choices is not None and value not in variable.choices:
            raise InputError(
                f"{where} has no choice {value!r}; it has {', '.join(map(repr, variable.choices))}"
            )
        if variable.integer and (isinstance(value, str) or value % 1 or not low <= value <= high):
            raise InputError(f"{where} is a whole number from {low:g} to {high:g}, and never {value!r}")
    return [float(variable.choices.index(value) if variable.choices else value) for value in values]
