"""A user's own feature: a function `f(X, y)` that returns a number or a dict of numbers."""

import re
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any, Self

import numpy as np

from elahpc.errors import InputError, RunError
from elahpc.features.family import Cost, Feature, Outcome, ReplicateFamily, outcome
from elahpc.features.fingerprints import Fingerprint
from elahpc.features.reasons import Reason
from elahpc.features.sample import Replicate
from elahpc.user_code import UserCode, describe

_TRIAL_ROWS = (100, 400)
_at_import = lru_cache(maxsize=64)(Fingerprint.of)  # the file and the module's values may change later

Trials = Iterable[tuple[np.ndarray, np.ndarray]]
"""Samples (X, y) on which to try a feature."""


def trial_sample(rows: int, dim: int) -> tuple[np.ndarray, np.ndarray]:
    x = np.random.default_rng(0).uniform(-5, 5, (rows, dim))
    return x, np.sum((x - 1) ** 2 + np.cos(3 * x), axis=1)


def _named(name: str, returned: Any) -> dict[str, float]:
    if hasattr(returned, "items"):
        return {f"{name}.{key}": float(value) for key, value in returned.items()}
    return {name: float(returned)}


class CustomFeature(ReplicateFamily):
    title: str
    code: UserCode
    fingerprint: Fingerprint
    outputs: tuple[str, ...]
    has_returned: bool
    """Whether a trial showed its outputs. If each one raised, it is expected to return one number."""

    @classmethod
    def inspect(cls, code: UserCode, name: str, dim: int, real: Trials = ()) -> Self:
        """Load the function, and call it to learn the names of its results.

        It gets a small made-up sample first, and then the `real` ones for as long as it raises.
        """
        function = code.load()
        name = name or re.split("[:.]", code.reference)[-1]
        fingerprint = (_at_import if isinstance(code.target, str) else Fingerprint.of)(function)
        for x, y in chain([trial_sample(max(_TRIAL_ROWS[0], 10 * dim), dim)], real):
            with suppress(Exception):
                returned = function(x.copy(), y.copy())
                break
        else:  # it may still work on other samples, and a failure is recorded with its message
            return cls(title=name, code=code, fingerprint=fingerprint, outputs=(name,), has_returned=False)
        try:
            outputs = tuple(_named(name, returned))
        except (TypeError, ValueError):
            outputs = ()
        if not outputs:
            raise InputError(
                f"feature {code.reference!r} must return a number or a dict of numbers, not {returned!r:.60}"
            )
        return cls(title=name, code=code, fingerprint=fingerprint, outputs=outputs, has_returned=True)

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.title

    def features(self) -> list[Feature]:
        definition = f"Computed by {self.code.reference}"
        return [
            Feature(name, definition, range=(-np.inf, np.inf), noise="rows", units="xy")
            for name in self.outputs
        ]

    def _function(self) -> Callable[..., Any]:
        function = self.code.load()
        if (
            isinstance(self.code.target, str)
            and _at_import(function).source_hash != self.fingerprint.source_hash
        ):
            raise RunError(
                f"feature {self.code.reference!r} was edited during the run, or differs on a worker"
            )
        return function

    def compute(self, replicate: Replicate, names: Collection[str]) -> Mapping[str, Outcome]:
        function, message = self._function(), ""
        values = np.full((len(self.outputs), replicate.problems), np.nan)
        raised = np.zeros(replicate.problems, dtype=bool)
        for problem, y in enumerate(replicate.y):
            try:
                returned = _named(self.name, function(replicate.x.copy(), y.copy()))
            except Exception as error:
                raised[problem], message = True, message or describe(error)
                continue
            if returned.keys() <= set(self.outputs):
                values[:, problem] = [returned.get(name, np.nan) for name in self.outputs]
            elif self.has_returned:
                other_keys = f"it returned {list(returned)}, but {list(self.outputs)} on a trial sample"
                raised[problem], message = True, message or describe(ValueError(other_keys))
            else:
                raise RunError(
                    f"feature {self.code.reference!r} returns a dict, but raised on each sample on which it "
                    "was tried to learn the keys; let it return NaN under the same keys where it has no value"
                )
        return {
            name: outcome(row, (raised, Reason.RAISED))._replace(message=message)
            for name, row in zip(self.outputs, values, strict=True)
        }

    @cached_property
    def _trial_seconds(self) -> dict[int, list[float]]:
        return {}

    def cost(self, rows: int, dim: int, names: Collection[str], together: int) -> Cost:
        """Extrapolated from two timed calls, as a power of the rows between 1 and 3."""
        if dim not in self._trial_seconds:
            self._trial_seconds[dim] = [self._time(size, dim) for size in _TRIAL_ROWS]
        (few, many), (quick, slow) = _TRIAL_ROWS, self._trial_seconds[dim]
        power = min(3.0, max(1.0, np.log(slow / quick) / np.log(many / few)))
        return Cost(per_y=max(quick, slow * (rows / many) ** power))

    def _time(self, rows: int, dim: int) -> float:
        function, sample, started = self._function(), trial_sample(rows, dim), time.perf_counter()
        with suppress(Exception):
            function(*sample)
        return max(1e-6, time.perf_counter() - started)
