"""From what users ask for to a `Selection`: sets, families, options, names and their own functions."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from elahpc.errors import InputError, unknown
from elahpc.features.catalogue import (
    ALL,
    FAMILY_OF,
    FEATURES,
    allowed_features,
    as_request,
    expand,
    with_options,
)
from elahpc.features.custom import CustomFeature, Trials
from elahpc.features.family import RANK, VIOLATION, Family, Need
from elahpc.features.selection import Selection
from elahpc.user_code import REFERENCE, UserCode

FeatureRequest = str | Mapping[str, Any] | Callable[..., Any]

_NAME = re.compile(r"\w[\w.+ -]{0,119}")  # it becomes a folder in a store
RESERVED_NAMES = {"function", "instance", "dim", "n", "replicate", "sample_size", "exists"}
RESERVED_NAMES |= {"estimates", "reasons", "samples", "progress", "zarr.json"}


def checked_request(request: Any) -> FeatureRequest:
    """Refuse a request that is wrong in itself, without importing users' code."""
    if isinstance(request, Mapping):
        return as_request(with_options(request))
    plain = _split_target(request)[0]
    if _parse_custom(plain) is None:
        expand(plain)
    return request


def select_features(
    requests: FeatureRequest | Iterable[FeatureRequest],
    dim: int = 2,
    folders: tuple[str, ...] = (),
    real_samples: Callable[[], Trials] = tuple,
    available: Collection[Need] = (),
    objectives: Sequence[str] = (),
) -> Selection:
    """Users' functions are imported and tried at `dim`, and on `real_samples()` if that raises.

    A family that needs more than is `available` besides X and y is refused. Where there are `objectives`, a
    feature of y stands for that of each objective and of the rank, unless the request names one after an @.
    """
    chosen: dict[str, Family] = {}

    def meanings(request: FeatureRequest, target: str) -> list[tuple[str, Family]]:
        if isinstance(request, Mapping):
            family = with_options(request)
        elif (custom := _parse_custom(request)) is not None:
            code = UserCode(custom[1], folders or (os.getcwd(),))
            family = CustomFeature.inspect(code, custom[0], dim, real_samples())
        else:
            names = allowed_features(available, bool(target)) if request == ALL else expand(str(request))
            return [(name, FAMILY_OF[name]) for name in names]
        return [(feature.name, family) for feature in family.features()]

    if taken := {RANK, VIOLATION}.intersection(objectives):
        raise InputError(
            f"an objective cannot be called {taken.pop()!r}, which has its own meaning; rename it"
        )
    for request in [requests] if isinstance(requests, str | Mapping) or callable(requests) else requests:
        plain, target = _split_target(request)
        for name, family in _aimed(meanings(plain, target), target, objectives):
            _check_name(name, family, chosen.get(name + family.ending, family))
            _check_needs(family, available, objectives)
            chosen.setdefault(name + family.ending, family)
    if not chosen:
        raise InputError("no features were asked for; try 'munoz2021'")
    return Selection(tuple(chosen), tuple(chosen.values()), tuple(objectives))


def without_target(name: str) -> str:
    """The feature behind a name in results: "r2_l" for "r2_l@rank"."""
    return name.partition("@")[0]


def _split_target(request: Any) -> tuple[Any, str]:
    """'r2_l@rank' as ('r2_l', 'rank')."""
    if not isinstance(request, str) or "@" not in request:
        return request, ""
    plain, _, target = request.partition("@")
    if not target:
        raise InputError(f"{request!r} lacks an objective, {RANK!r} or {VIOLATION!r} after the @")
    return plain, target


def _aimed(
    meanings: list[tuple[str, Family]], target: str, objectives: Sequence[str]
) -> Iterator[tuple[str, Family]]:
    """The features for each thing that they are to describe."""
    for of in [target] if target or not objectives else [*objectives, RANK]:
        copies: dict[int, Family] = {}
        for name, family in meanings:
            if not target and (not of or family.of or not family.describes_y):
                yield name, family
            else:
                copies[id(family)] = copies.get(id(family)) or family.model_copy(update={"of": of})
                yield name, copies[id(family)]


def _check_needs(family: Family, available: Collection[Need], objectives: Sequence[str]) -> None:
    if lacking := sorted(family.needs.difference(available)):
        remedy = "; give it as `function` to elahpc.compute_features, or run a study"
        how = remedy if lacking[0] == "function" else ""
        raise InputError(f"the family {family.name!r} needs the {lacking[0]}, besides X and y{how}")
    if family.of and not family.describes_y:
        raise InputError(f"the family {family.name!r} does not describe y, so it takes no @{family.of}")
    need = "constraints" if family.of == VIOLATION else "objectives"
    if family.of and need not in available:
        raise InputError(f"features of @{family.of} need the {need}, besides X and y")
    if family.of not in ("", RANK, VIOLATION, *objectives):
        raise unknown("objective", family.of, [*objectives, RANK])


def _parse_custom(request: Any) -> tuple[str, str | Callable[..., Any]] | None:
    """The name given, if any, and the target of `[name=]module:function` or a callable; None if built in."""
    if callable(request):
        return "", request
    if not isinstance(request, str):
        raise InputError(
            f"a feature is a name, a family with options, 'module:function' or a callable, not {request!r}"
        )
    if ":" not in request:
        return None
    name, _, target = (part.strip() for part in request.rpartition("="))
    if not REFERENCE.fullmatch(target):
        raise InputError(
            f"feature {request!r} is not of the form 'module:function' or 'name=module:function'"
        )
    return name, target


def _check_name(name: str, family: Family, earlier: Family) -> None:
    """`earlier` is the family for which this name was first asked."""
    name += family.suffix
    is_taken = name in FEATURES or name in RESERVED_NAMES
    if isinstance(family, CustomFeature):
        if is_taken or earlier != family or not _NAME.fullmatch(name):
            raise InputError(
                f"feature {family.code.reference!r} cannot have the name {name!r}, which is taken or holds "
                "more than letters, digits, spaces and . _ + -; rename it, or write 'name=module:function'"
            )
    elif family.suffix and is_taken:
        raise InputError(f"the suffix {family.suffix!r} gives {name!r}, another feature's name")
    elif earlier is not family and earlier != family:
        raise InputError(
            f"{name!r} is asked for twice, with different options; give one a suffix, such as suffix = '_2'"
        )
