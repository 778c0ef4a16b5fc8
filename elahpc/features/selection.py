"""The features that somebody asked for, built-in and their own, and running them on a replicate."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from elahpc.errors import InputError
from elahpc.features.catalogue import FAMILY_OF, FEATURES, expand
from elahpc.features.custom import CustomFeature, Trials
from elahpc.features.family import Cost, Family, Feature
from elahpc.features.reasons import Reason
from elahpc.features.sample import Replicate
from elahpc.user_code import REFERENCE, UserCode

FeatureRequest = str | Callable[..., Any]

_NAME = re.compile(r"\w[\w.+ -]{0,119}")  # it becomes a folder in a store
_TAKEN = {"function", "instance", "dim", "n", "replicate", "sample_size", "exists"}
_TAKEN |= {"estimates", "reasons", "samples", "progress", "zarr.json"}


class Vectors(NamedTuple):
    """Values and their `Reason` codes, features first, and what users' features raised, by name."""

    values: np.ndarray
    reasons: np.ndarray
    messages: dict[str, str]


@dataclass(frozen=True)
class Selection:
    names: tuple[str, ...]
    custom: tuple[CustomFeature, ...] = ()

    @cached_property
    def families(self) -> list[tuple[Family, tuple[str, ...]]]:
        """Each family that is needed, with the names wanted from it."""
        family_of = FAMILY_OF | {name: own.family for own in self.custom for name in own.outputs}
        wanted: dict[str, tuple[Family, tuple[str, ...]]] = {}
        for name in self.names:
            key = family_of[name].features[0].name
            wanted[key] = (family_of[name], (*wanted.get(key, (None, ()))[1], name))
        return list(wanted.values())

    @cached_property
    def features(self) -> dict[str, Feature]:
        declared = {feature.name: feature for family, _ in self.families for feature in family.features}
        return {name: declared[name] for name in self.names}

    def only(self, names: Sequence[str]) -> "Selection":
        return Selection(tuple(names), self.custom)

    def cost(self, rows: int, dim: int) -> Cost:
        costs = np.array([family.cost(rows, dim, names) for family, names in self.families])
        return Cost(*costs.sum(axis=0).tolist())

    def compute(self, replicate: Replicate) -> Vectors:
        """Arrays of shape (features, problems)."""
        shape = (len(self.names), replicate.problems)
        vectors = Vectors(np.full(shape, np.nan), np.full(shape, Reason.TOO_FEW_ROWS, dtype=np.uint8), {})
        index = {name: row for row, name in enumerate(self.names)}
        for family, names in self.families if replicate.size >= 2 else ():
            outcomes = family.compute(replicate, names)
            for name in names:
                vectors.values[index[name]], vectors.reasons[index[name]], message = outcomes[name]
                if message:
                    vectors.messages[name] = message
        if replicate.size >= 2 and len(problems := replicate.sample.overflowing_y):
            rows = [index[name] for name in self.names if name in FEATURES and FEATURES[name].uses_size_of_y]
            at = np.ix_(np.array(rows, int), problems)
            vectors.values[at], vectors.reasons[at] = np.nan, Reason.OVERFLOW
        return vectors


def parse_custom(request: FeatureRequest) -> tuple[str, FeatureRequest] | None:
    """The name given, if any, and the target of `[name=]module:function` or a callable; None if built in."""
    if callable(request):
        return "", request
    if not isinstance(request, str):
        raise InputError(f"a feature is a name, 'module:function' or a callable, not {request!r}")
    if ":" not in request:
        return None
    name, _, target = (part.strip() for part in request.rpartition("="))
    if not REFERENCE.fullmatch(target):
        raise InputError(
            f"feature {request!r} is not of the form 'module:function' or 'name=module:function'"
        )
    return name, target


def select_features(
    requests: FeatureRequest | Iterable[FeatureRequest],
    dim: int = 2,
    folders: tuple[str, ...] = (),
    real_samples: Callable[[], Trials] = tuple,
) -> Selection:
    """Resolve sets, families, names and users' functions.

    The last are imported and tried at `dim`, and on `real_samples()` if that raises.
    """
    names: list[str] = []
    custom: list[CustomFeature] = []
    for request in [requests] if isinstance(requests, str) or callable(requests) else requests:
        if (parsed := parse_custom(request)) is None:
            names += expand(str(request))
            continue
        code = UserCode(parsed[1], folders or (os.getcwd(),))
        own = CustomFeature.inspect(code, parsed[0], dim, real_samples())
        if own not in custom:
            for name in own.outputs:
                if name in FEATURES or name in names or name in _TAKEN or not _NAME.fullmatch(name):
                    raise InputError(
                        f"feature {own.code.reference!r} cannot have the name {name!r}, which is "
                        "taken or holds "
                        "more than letters, digits, spaces and . _ + -; rename it, or write "
                        "'name=module:function'"
                    )
            custom.append(own)
            names += own.outputs
    if not names:
        raise InputError("no features were asked for; try 'munoz2021'")
    return Selection(tuple(dict.fromkeys(names)), tuple(custom))
