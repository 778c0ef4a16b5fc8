"""One `[[problems]]` table of a study: benchmarks from a suite, a user's function, or a user's factory."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from itertools import compress
from numbers import Integral, Real
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, PlainValidator, StrictBool, model_validator

from elahpc.errors import InputError, unknown
from elahpc.features.family import RANK, VIOLATION
from elahpc.features.user_input.user_sample import maximized
from elahpc.limits import MAX_DIM, MAX_PROBLEMS
from elahpc.problems import catalogue
from elahpc.problems.bounds import check_bounds
from elahpc.problems.calling import Signature
from elahpc.problems.custom import Bounds, CustomProblem
from elahpc.problems.outputs import TOLERANCE, Outputs, numbered
from elahpc.problems.space import Space
from elahpc.settings import Settings, Whole, absolute_path, listed, ranged, within
from elahpc.study.blocks import Key
from elahpc.user_code import REFERENCE, UserCode

_LONGEST_TIMEOUT = 4_000_000  # 46 days, just under what a timer on Windows can wait
_MOST_OUTPUTS = 1_000
_OWN = {"name", "bounds", "variables", "batch", "maximize", "version"}
_OWN |= {"objectives", "constraints", "equalities", "tolerance"}
_KEYS = {
    "suite": {"suite", "functions", "instances", "data"},
    "callable": {"callable", "timeout", *_OWN},
    "factory": {"factory", "instances", *_OWN},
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


def _variables(value: Any) -> dict[str, Any]:
    if not isinstance(value, Mapping) or not 0 < len(value) <= MAX_DIM:
        raise InputError(
            f"needs a table of 1 to {MAX_DIM:,} variables, such as {{rate = {{low = 0, high = 1}}}}, "
            f"not {value!r:.60}"
        )
    space = Space.of(value)
    for name, variable in zip(space.names, space.variables, strict=True):
        if variable.conditional and not variable.when:
            raise InputError(f"{name}: say where it is active, such as when = {{solver = 'sgd'}}")
        if variable.choices is not None and len(variable.choices) < 2:
            raise InputError(f"{name}: has one choice, so it cannot vary; set it inside the function")
    return space.plain()


def _names(letter: str, value: Any) -> tuple[str, ...] | None:
    """Of outputs, from their names or their number."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        if not (letter == "f") <= int(value) <= _MOST_OUTPUTS:
            raise InputError(f"must be from {int(letter == 'f')} to {_MOST_OUTPUTS:,}, not {value}")
        return numbered(letter, int(value)) or None
    for name in (names := tuple(listed(value))):
        if not (isinstance(name, str) and re.fullmatch(r"\w([\w.+-]{0,38}\w)?", name)):
            limit = "; the function itself subtracts a limit" * (letter != "f")
            raise InputError(
                f"needs their number, or their names in letters, digits and . _ + -, not {name!r:.60}{limit}"
            )
    return names


def _maximize(value: Any) -> bool | tuple[str | bool, ...]:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if set(map(type, listed(value))) in ({str}, {bool}):
        return tuple(listed(value))
    raise InputError(
        f"needs true or false, one of those for each objective, or their names, not {value!r:.60}"
    )


def _tolerance(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < np.inf:
        raise InputError(f"needs a finite number from 0 up, not {value!r}")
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
    variables: Annotated[Any, PlainValidator(_variables)] | None = None
    objectives: Annotated[Any, PlainValidator(partial(_names, "f"))] | None = None
    constraints: Annotated[Any, PlainValidator(partial(_names, "g"))] | None = None
    equalities: Annotated[Any, PlainValidator(partial(_names, "h"))] | None = None
    tolerance: Annotated[float, PlainValidator(_tolerance)] | None = None
    batch: StrictBool = False
    maximize: Annotated[Any, PlainValidator(_maximize)] = False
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
        if self.callable is not None and self.bounds is None and self.variables is None:
            raise InputError("a callable needs bounds, such as bounds = [[0, 1], [10, 200]], or variables")
        if self.bounds is not None and self.variables is not None:
            raise InputError("give bounds or variables, not both: each variable has its own low and high")
        self._check_outputs()
        if self.name is not None and not (self.name.strip() and self.name.isprintable()):
            raise InputError(f"name must be printable text, not {self.name!r}")
        if self.name and "." in self.name and self.name.partition(".")[0] in catalogue.SUITES:
            raise InputError(f"the name {self.name!r} would pass for a benchmark's; choose another")
        if len(self.instances or ()) > MAX_PROBLEMS or len(self.members()) > MAX_PROBLEMS:
            raise InputError(f"has more problems than the limit of {MAX_PROBLEMS:,}")
        return self

    def _check_outputs(self) -> None:
        outputs = self.outputs
        if twice := [name for name in outputs.names if outputs.names.count(name) > 1]:
            raise InputError(f"two of its objectives and constraints are named {twice[0]!r}")
        if taken := sorted({RANK, VIOLATION}.intersection(outputs.objectives)):
            raise InputError(f"objectives: '@{taken[0]}' has a meaning of its own; choose another name")
        if self.tolerance is not None and not outputs.equalities:
            raise InputError("tolerance goes only with equalities")
        for item in () if isinstance(self.maximize, bool) else self.maximize:
            if isinstance(item, str) and item not in outputs.objectives:
                raise unknown("objective to maximize", item, outputs.objectives)
            if isinstance(item, bool) and len(self.maximize) != len(outputs.objectives):
                raise InputError(f"maximize: needs one flag for each of {', '.join(outputs.objectives)}")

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
        """The dimension that its bounds or variables fix, if they do."""
        if self.variables is not None:
            return len(self.variables)
        return len(self.bounds) if np.ndim(self.bounds) == 2 else None  # type: ignore[arg-type]

    @property
    def space(self) -> Space | None:
        return None if self.variables is None else Space.of(self.variables)

    @property
    def outputs(self) -> Outputs:
        """Those of a user's problem."""
        names = (self.objectives or ("y",), self.constraints or (), self.equalities or ())
        objectives, inequalities, equalities = map(tuple, names)
        return Outputs(
            objectives, inequalities, equalities, TOLERANCE if self.tolerance is None else self.tolerance
        )

    @property
    def maximized(self) -> list[str]:
        """The objectives of which more is better."""
        names = self.outputs.objectives
        return list(compress(names, maximized(self.maximize, names)))

    def members(self) -> list[Key]:
        if self.suite is not None:
            return catalogue.members(self.suite, self.functions, self.instances, self.data)
        return [(self.label, instance) for instance in dict.fromkeys(self.instances or (1,))]

    def allows(self, label: str, dim: int) -> bool:
        return self.own_dim in (None, dim) if self.suite is None else catalogue.allows(label, dim)

    def custom(self, folders: tuple[str, ...]) -> CustomProblem:
        space = self.space
        return CustomProblem(
            name=self.label,
            code=UserCode(self.target, folders),
            factory=self.factory is not None,
            bounds=self.bounds if space is None else tuple(map(tuple, space.bounds.tolist())),
            signature=Signature(self.batch, space, self.outputs),
            signs=tuple(-1.0 if name in self.maximized else 1.0 for name in self.outputs.objectives),
            timeout=self.timeout,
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
