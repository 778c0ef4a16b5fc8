"""What computed a set of results, as attributes hold it, and where two sets disagree about that."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from elahpc.features.catalogue import FAMILY_OF
from elahpc.study.description import Study

Attributes = Mapping[str, Any]


def feature_origins(study: Study) -> dict[str, dict[str, Any]]:
    """The hashes of each of a user's own features, and the revision of each built-in one."""
    selection = study._selection
    return {
        "custom_features": {
            name: {"reference": own.code.reference, **own.fingerprint._asdict()}
            for own in selection.custom
            for name in own.outputs
        },
        "revisions": {name: FAMILY_OF[name].revision for name in selection.names if name in FAMILY_OF},
    }


def revisions(attributes: Attributes) -> dict[str, int]:
    """Format 1 noted none: all of its built-in features are of revision 1."""
    stored = attributes.get("layout", {}).get("features", ())
    built_in = (name for name in stored if name not in attributes.get("custom_features", ()))
    return dict.fromkeys(built_in, 1) | attributes.get("revisions", {})


def corrected_since(attributes: Attributes, features: Collection[str]) -> list[str]:
    """Those of the features whose values this version of elahpc would compute otherwise."""
    return [
        name
        for name, revision in revisions(attributes).items()
        if name in features and name in FAMILY_OF and revision < FAMILY_OF[name].revision
    ]


def differing_features(first: Attributes, second: Attributes) -> list[str]:
    """The features that both have, computed by other code or with other settings."""
    ours, theirs = (side.get("custom_features", {}) | revisions(side) for side in (first, second))

    def differ(one: Any, other: Any) -> bool:
        if not (isinstance(one, dict) and isinstance(other, dict)):
            return one != other
        key = "full_hash" if "full_hash" in one and "full_hash" in other else "source_hash"
        return one[key] != other[key]

    return [name for name in ours if name in theirs and differ(ours[name], theirs[name])]


def differing_problems(first: Attributes, second: Attributes) -> Iterator[tuple[str, str, Any, Any]]:
    """For users' problems of one name in both: the name, a key in which they differ, and its two values."""
    ours, theirs = map(_own_problems, (first, second))
    for name in (name for name in ours if name in theirs):
        for key, value in ours[name].items():
            if value != theirs[name][key]:
                yield name, key, value, theirs[name][key]


def _own_problems(attributes: Attributes) -> dict[str, dict[str, Any]]:
    return {
        entry["name"]: {
            "kind": "factory" if "factory" in entry else "callable",
            "bounds": entry.get("bounds"),
            "maximize": entry.get("maximize", False),
            "version": entry.get("version"),
        }
        for entry in attributes.get("study", {}).get("problems", ())
        if "suite" not in entry
    }
