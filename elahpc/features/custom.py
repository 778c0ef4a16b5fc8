"""A user's own feature: a function `f(X, y)` that returns a number or a dict of numbers."""

import re
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from elahpc.errors import InputError, RunError
from elahpc.features.family import Cost, Family, Feature, Outcome, outcome
from elahpc.features.reasons import Reason
from elahpc.features.sample import Replicate
from elahpc.user_code import UserCode, describe, source_hash

_TRIAL_ROWS = (100, 400)
_hash_at_import = lru_cache(maxsize=64)(source_hash)  # the file and the module's values may change later


def _trial_sample(rows: int, dim: int) -> tuple[np.ndarray, np.ndarray]:
    x = np.random.default_rng(0).uniform(-5, 5, (rows, dim))
    return x, np.sum((x - 1) ** 2 + np.cos(3 * x), axis=1)


def _named(name: str, returned: Any) -> dict[str, float]:
    if hasattr(returned, "items"):
        return {f"{name}.{key}": float(value) for key, value in returned.items()}
    return {name: float(returned)}


@dataclass(frozen=True)
class CustomFeature:
    name: str
    code: UserCode
    source_hash: str
    outputs: tuple[str, ...]

    @classmethod
    def inspect(cls, code: UserCode, name: str, dim: int) -> Self:
        """Load the function, and call it on a small sample to learn the names of its results."""
        function = code.load()
        name = name or re.split("[:.]", code.reference)[-1]
        fingerprint = (_hash_at_import if isinstance(code.target, str) else source_hash)(function)
        try:
            returned = function(*_trial_sample(max(_TRIAL_ROWS[0], 10 * dim), dim))
        except Exception:  # it may still work on real samples, where a failure is recorded with its message
            returned = 0.0
        try:
            outputs = tuple(_named(name, returned))
        except (TypeError, ValueError):
            outputs = ()
        if not outputs:
            raise InputError(
                f"feature {code.reference!r} must return a number or a dict of numbers, not {returned!r:.60}"
            )
        return cls(name, code, fingerprint, outputs)

    @property
    def family(self) -> Family:
        features = (Feature(name, f"Computed by {self.code.reference}", units="xy") for name in self.outputs)
        return Family(self.name, tuple(features), self._compute, self._cost)

    def _function(self) -> Callable[..., Any]:
        function = self.code.load()
        if isinstance(self.code.target, str) and _hash_at_import(function) != self.source_hash:
            raise RunError(
                f"feature {self.code.reference!r} was edited during the run, or differs on a worker"
            )
        return function

    def _compute(self, replicate: Replicate, names: Collection[str]) -> Mapping[str, Outcome]:
        function, message = self._function(), ""
        values = np.full((len(self.outputs), replicate.problems), np.nan)
        raised = np.zeros(replicate.problems, dtype=bool)
        for problem, y in enumerate(replicate.y):
            try:
                returned = _named(self.name, function(replicate.x.copy(), y.copy()))
                if not returned.keys() <= set(self.outputs):
                    raise ValueError(
                        f"it returned {list(returned)}, but {list(self.outputs)} on a trial sample"
                    )
                values[:, problem] = [returned.get(name, np.nan) for name in self.outputs]
            except Exception as error:
                raised[problem], message = True, message or describe(error)
        return {
            name: outcome(line, (raised, Reason.RAISED))._replace(message=message)
            for name, line in zip(self.outputs, values, strict=True)
        }

    @cached_property
    def _trials(self) -> dict[int, list[float]]:
        return {}

    def _cost(self, rows: int, dim: int, names: Collection[str]) -> Cost:
        """Extrapolated from two timed calls, as a power of the rows between 1 and 3."""
        if dim not in self._trials:
            self._trials[dim] = [self._time(size, dim) for size in _TRIAL_ROWS]
        (few, many), (quick, slow) = _TRIAL_ROWS, self._trials[dim]
        power = min(3.0, max(1.0, np.log(slow / quick) / np.log(many / few)))
        return Cost(per_y=max(quick, slow * (rows / many) ** power))

    def _time(self, rows: int, dim: int) -> float:
        function, sample, started = self._function(), _trial_sample(rows, dim), time.perf_counter()
        with suppress(Exception):
            function(*sample)
        return max(1e-6, time.perf_counter() - started)
