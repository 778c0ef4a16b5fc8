"""Which features a study measures, given that its problems may differ in their objectives and constraints."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from elahpc.errors import InputError
from elahpc.features.catalogue import ALL, allowed_features, default_features, expand
from elahpc.features.custom import Trials
from elahpc.features.family import RANK, VIOLATION, Family, Need
from elahpc.features.reasons import Reason
from elahpc.features.requests import FeatureRequest, select_features, without_target
from elahpc.features.selection import Selection
from elahpc.problems.outputs import Outputs

_REMEDIES: dict[Need, str] = {
    "function": "a problem with one objective, and the study has none",
    "objectives": "several objectives, and no problem of the study has them. Declare `objectives` for your "
    "own problem, or take the suite 'bbob-biobj'",
    "constraints": "constraints, and no problem of the study has any. Declare `constraints` for your own "
    "problem, or take the suite 'bbob-constrained'",
}


def _offered(outputs: Outputs) -> set[Need]:
    has: dict[Need, bool] = {
        "function": not outputs.has_several_objectives,
        "objectives": outputs.has_several_objectives,
        "constraints": outputs.has_constraints,
    }
    return {need for need, is_there in has.items() if is_there}


def _needed(family: Family) -> set[Need]:
    of_target: dict[str, set[Need]] = {RANK: {"objectives"}, VIOLATION: {"constraints"}}
    return of_target.get(family.of, set()) | family.needs


def features_by_default(outputs: Collection[Outputs], has_discrete: bool) -> tuple[str, ...]:
    """Those that describe what these problems have."""
    return default_features(
        mo=any(own.has_several_objectives for own in outputs),
        con=any(own.has_constraints for own in outputs),
        con_of_fronts=any(own.has_several_objectives and own.has_constraints for own in outputs),
        mixed=has_discrete,
    )


def choose_features(
    requests: Sequence[FeatureRequest],
    outputs: Collection[Outputs],
    dim: int,
    folders: tuple[str, ...],
    trials: Callable[[], Trials],
) -> Selection:
    """A feature of y stands for itself with one objective, and with several for each and for the rank."""
    select = partial(select_features, dim=dim, folders=folders, real_samples=trials, available=_REMEDIES)
    several = [own for own in outputs if own.has_several_objectives]
    objectives = tuple(dict.fromkeys(name for own in several for name in own.objectives))
    for request in requests:
        if not several and _target(request) not in ("", VIOLATION):
            raise InputError(f"{request!r} needs {_REMEDIES['objectives']}")
    available = set().union(*map(_offered, outputs))
    requests = [item for request in requests for item in _spelled_out(request, available)]
    family_of = select(requests, objectives=objectives).family_of
    plain = [request for request in requests if not _target(request)]
    if plain and 0 < len(several) < len(outputs):
        family_of = select(plain).family_of | family_of
    for name, family in family_of.items():
        for need in sorted(_needed(family) - available):
            raise InputError(f"the feature {name!r} needs {_REMEDIES[need]}")
    return Selection(tuple(family_of), tuple(family_of.values()), objectives)


def _spelled_out(request: FeatureRequest, available: Collection[Need]) -> list[FeatureRequest]:
    """The set of all features means those that some problem of the study can have."""
    if not isinstance(request, str) or without_target(request) != ALL:
        return [request]
    return [name + request.removeprefix(ALL) for name in allowed_features(available, request != ALL)]


def _target(request: FeatureRequest) -> str:
    if isinstance(request, Mapping):
        return request.get("of", "")
    return request.partition("@")[2] if isinstance(request, str) else ""


def features_called(request: str, names: Collection[str]) -> list[str]:
    """Those of `names` that a set, a family or a feature stands for: of every target, unless it names one."""
    plain, at, target = request.partition("@")
    meant = (plain,) if plain in map(without_target, names) else expand(plain)
    return [name for name in names if without_target(name) in meant and name.endswith(at + target)]


def _why_not(family: Family, objectives: tuple[str, ...]) -> Reason:
    if family.of not in ("", RANK, VIOLATION, *objectives):
        return Reason.NO_OBJECTIVES
    has_no_y = len(objectives) > 1 and family.describes_y and not family.of
    return Reason.SEVERAL_OBJECTIVES if has_no_y else Reason.NONE


def applies(family: Family, outputs: Outputs) -> bool:
    """Whether a problem with these outputs has the family's features."""
    return not _why_not(family, outputs.objectives) and _needed(family) <= _offered(outputs)


def for_objectives(selection: Selection, objectives: tuple[str, ...]) -> tuple[Selection, np.ndarray]:
    """The features to compute with these objectives, and for each of `selection` a `Reason` why not, or 0."""
    reasons = np.array([_why_not(family, objectives) for family in selection.families], dtype=np.uint8)
    names = [name for name, why_not in zip(selection.names, reasons, strict=True) if not why_not]
    return replace(selection.only(names), objectives=objectives), reasons
