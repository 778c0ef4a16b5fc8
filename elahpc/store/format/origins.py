"""What computed a set of results, as attributes hold it, and where two sets disagree about that."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from elahpc.features.catalogue import FAMILIES, FAMILY_OF, as_request
from elahpc.features.custom import CustomFeature
from elahpc.features.selection import Selection
from elahpc.study.problem_groups import ProblemGroup

Attributes = Mapping[str, Any]


def feature_origins(selection: Selection) -> dict[str, dict[str, Any]]:
    """By feature: the hashes of a user's own; the revision of a built-in one and its options, if set."""
    own, revision_of, options = {}, {}, dict[str, Any]()
    for name, family in selection.family_of.items():
        if isinstance(family, CustomFeature):
            own[name] = {"reference": family.code.reference, **family.fingerprint._asdict()}
        else:
            revision_of[name] = family.revision
            options |= {name: as_request(family)} if family.changed_keys() else {}
    origins: dict[str, dict[str, Any]] = {"custom_features": own, "revisions": revision_of}
    return origins | {"options": options} if options else origins


def options_of(attributes: Attributes, feature: str) -> dict[str, Any]:
    """Empty for a family's defaults."""
    return attributes.get("options", {}).get(feature, {})


def revisions(attributes: Attributes) -> dict[str, int]:
    """Format 1 noted none: all of its built-in features are of revision 1."""
    stored = attributes.get("layout", {}).get("features", ())
    built_in = (name for name in stored if name not in attributes.get("custom_features", ()))
    return dict.fromkeys(built_in, 1) | attributes.get("revisions", {})


def corrected_since(attributes: Attributes, features: Collection[str]) -> list[str]:
    """Those of the features for which this version of elahpc would compute other values."""
    corrected = []
    for name, revision in revisions(attributes).items():
        family = FAMILIES.get(options_of(attributes, name).get("family", "")) or FAMILY_OF.get(name)
        if name in features and family and revision < family.revision:
            corrected.append(name)
    return corrected


def differing_features(first: Attributes, second: Attributes) -> list[str]:
    """The features that both have, computed by other code or with other settings."""
    ours, theirs = (side.get("custom_features", {}) | revisions(side) for side in (first, second))

    def differ(one: Any, other: Any) -> bool:
        if not (isinstance(one, dict) and isinstance(other, dict)):
            return one != other
        key = "full_hash" if "full_hash" in one and "full_hash" in other else "source_hash"
        return one[key] != other[key]

    return [
        name
        for name in ours
        if name in theirs
        and (differ(ours[name], theirs[name]) or options_of(first, name) != options_of(second, name))
    ]


def differing_problems(first: Attributes, second: Attributes) -> Iterator[tuple[str, str, Any, Any]]:
    """For users' problems of one name in both: the name, a key in which they differ, and its two values."""
    ours, theirs = map(_own_problems, (first, second))
    for name in (name for name in ours if name in theirs):
        for key, value in ours[name].items():
            if value != theirs[name].get(key, value):
                yield name, key, value, theirs[name][key]


def _own_problems(attributes: Attributes) -> dict[str, dict[str, Any]]:
    groups = attributes.get("study", {}).get("problems", ())
    return {group["name"]: _identity(group) for group in groups if "suite" not in group}


def _identity(keys: Mapping[str, Any]) -> dict[str, Any]:
    """What fixes the values of a user's problem, besides its code."""
    group = ProblemGroup.model_construct(**keys)
    outputs, variables = group.outputs, group.variables or {}
    return {
        "kind": "factory" if "factory" in keys else "callable",
        "bounds": group.bounds,
        "variables": list(variables) or None,
        **{f"the variable {name!r} as": declared for name, declared in variables.items()},
        "objectives": list(outputs.objectives),
        "constraints": group.constraints,
        "equalities": group.equalities,
        "tolerance": outputs.tolerance,
        "maximize": group.maximized if outputs.has_several_objectives else bool(group.maximized),
        "version": group.version,
    }
