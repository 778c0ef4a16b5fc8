"""One `[[problems]]` table of a study: benchmarks from a suite, a user's function, or a user's factory."""

import re
from collections.abc import Callable
from numbers import Real
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, PlainValidator, StrictBool, model_validator

from elahpc.errors import InputError
from elahpc.limits import MAX_DIM, MAX_PROBLEMS
from elahpc.problems import catalogue
from elahpc.problems.bounds import check_bounds
from elahpc.problems.custom import Bounds, CustomProblem
from elahpc.settings import Settings, Whole, absolute_path, ranged, within
from elahpc.study.blocks import Key
from elahpc.user_code import REFERENCE, UserCode

_LONGEST_TIMEOUT = 4_000_000  # 46 days, just under what a timer on Windows can wait
_KEYS = {
    "suite": {"suite", "functions", "instances", "data"},
    "callable": {"callable", "name", "bounds", "batch", "maximize", "version", "timeout"},
    "factory": {"factory", "name", "instances", "bounds", "batch", "maximize", "version"},
}


def _code(value: Any) -> str | Callable[..., Any]:
    if callable(value) or (isinstance(value, str) and REFERENCE.fullmatch(value)):
        return value
    raise InputError(f"needs 'module:function' or, from Python, a callable, not {value!r}")


def _bounds(value: Any) -> Bounds:
    several = isinstance(value, (list, tuple, np.ndarray)) and len(value) > 0 and np.ndim(value[0]) > 0
    if several and len(value) > MAX_DIM:
        raise InputError(f"{len(value):,} variables are over the limit of {MAX_DIM:,}")
    pairs = tuple((low, high) for low, high in check_bounds(value, len(value) if several else 1).tolist())
    return pairs if several else pairs[0]


def _seconds(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) <= _LONGEST_TIMEOUT:
        raise InputError(f"needs a number of seconds above 0 and up to {_LONGEST_TIMEOUT:,}, not {value!r}")
    return float(value)


Code = Annotated[Any, PlainValidator(_code)]


class ProblemGroup(Settings):
    suite: str | None = None
    functions: Annotated[tuple[Any, ...], BeforeValidator(ranged)] | None = None
    instances: (
        Annotated[tuple[Annotated[Whole, within(1, 2**31 - 1)], ...], BeforeValidator(ranged)] | None
    ) = None
    data: Annotated[str, BeforeValidator(absolute_path)] | None = None
    name: str | None = None
    callable: Code | None = None
    factory: Code | None = None
    bounds: Annotated[Any, PlainValidator(_bounds)] | None = None
    batch: StrictBool = False
    maximize: StrictBool = False
    version: Annotated[str, BeforeValidator(str)] | None = None
    timeout: Annotated[float, PlainValidator(_seconds)] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        given = self.keys().keys()
        kinds = [kind for kind in _KEYS if kind in given]
        if len(kinds) != 1:
            raise InputError("needs exactly one of the keys 'suite', 'callable' and 'factory'")
        if stray := sorted(given - _KEYS[kinds[0]]):
            raise InputError(f"the key {stray[0]!r} does not go with {kinds[0]!r}")
        if self.callable is not None and self.bounds is None:
            raise InputError("a callable needs bounds, such as bounds = [[0, 1], [10, 200]]")
        if self.name is not None and not (self.name.strip() and self.name.isprintable()):
            raise InputError(f"name must be printable text, not {self.name!r}")
        if self.name and "." in self.name and self.name.partition(".")[0] in catalogue.SUITES:
            raise InputError(f"the name {self.name!r} would pass for a benchmark's; choose another")
        if len(self.instances or ()) > MAX_PROBLEMS or len(self.members()) > MAX_PROBLEMS:
            raise InputError(f"has more problems than the limit of {MAX_PROBLEMS:,}")
        return self

    def keys(self) -> dict[str, Any]:
        """The keys that differ from their defaults."""
        values = {key: getattr(self, key) for key in type(self).model_fields}
        return {key: value for key, value in values.items() if value is not None and value is not False}

    @property
    def target(self) -> Any:
        return self.callable if self.factory is None else self.factory

    @property
    def label(self) -> str:
        """The name of a user's problem."""
        return self.name or re.split("[:.]", UserCode(self.target).reference)[-1]

    @property
    def own_dim(self) -> int | None:
        """The dimension that its bounds fix, if they do."""
        return len(self.bounds) if np.ndim(self.bounds) == 2 else None  # type: ignore[arg-type]

    def members(self) -> list[Key]:
        if self.suite is not None:
            return catalogue.members(self.suite, self.functions, self.instances, self.data)
        return [(self.label, instance) for instance in dict.fromkeys(self.instances or (1,))]

    def allows(self, label: str, dim: int) -> bool:
        return self.own_dim in (None, dim) if self.suite is None else catalogue.allows(label, dim)

    def custom(self, folders: tuple[str, ...]) -> CustomProblem:
        code = UserCode(self.target, folders)
        return CustomProblem(
            self.label, code, self.factory is not None, self.bounds, self.batch, self.maximize, self.timeout
        )

    def plain(self) -> dict[str, Any]:
        """As TOML or JSON can hold it: a callable gives way to its module and name."""
        keys = self.keys()
        if self.suite is None:
            kind = "callable" if self.factory is None else "factory"
            keys |= {"name": self.label, kind: UserCode(self.target).reference}
        return {
            key: np.array(v, dtype=object).tolist() if isinstance(v, tuple) else v for key, v in keys.items()
        }
