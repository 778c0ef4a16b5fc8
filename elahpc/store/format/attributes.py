"""A store's root attributes: those of a new store, and those after a run has asked for more."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from elahpc import __version__
from elahpc.store.folder import FORMAT, y_chunk_limits
from elahpc.store.format.origins import feature_origins
from elahpc.study.chunking import Chunking
from elahpc.study.resolved import ResolvedStudy, resolve_stored

_LIBRARIES = ("numpy", "scipy", "numba", "ioh", "dask", "zarr")


def first_attributes(study: ResolvedStudy, identity: str) -> dict[str, Any]:
    """Those of an empty store for the study's problems."""
    chunking = Chunking.holding(study.problems.keys, study.replicates)
    layout = {
        "identity": identity,
        "function": list(chunking.functions),
        "instance": list(chunking.instances),
        "dim": [],
        "n": [],
        "features": [],
        "chunk_steps": [chunking.function_step, chunking.instance_step, chunking.replicate_step],
        "y_chunk": [chunking.y_instances, chunking.y_values],
    }
    return {
        "elahpc_format": FORMAT,
        **method_attributes(study),
        "study": study.keys,
        "layout": layout,
        "custom_features": {},
        "versions": [],
    }


def _appended(old: list, new: Any) -> list:
    return [*old, *(item for item in new if item not in old)]


def _with_problems_of(study: ResolvedStudy, attributes: dict[str, Any]) -> dict[str, Any]:
    """The axes are appended to. If the study has all of the store's problems, its list replaces the old."""
    layout, stored = attributes["layout"], attributes["study"]
    known = set(resolve_stored(stored).problems.keys)
    if not (new := [key for key in study.problems.keys if key not in known]):
        return attributes
    if known <= set(study.problems.keys):
        groups = study.keys["problems"]
    else:
        groups = _joined(stored["problems"], [group.plain() for group in study.problems.groups_for(new)])
    labels, numbers = zip(*new, strict=True)
    axes = {
        "function": list(dict.fromkeys([*layout["function"], *labels])),
        "instance": list(dict.fromkeys([*layout["instance"], *sorted(numbers)])),
        "y_chunk": y_chunk_limits(layout),
    }
    return attributes | {"study": stored | {"problems": groups}, "layout": layout | axes}


def _joined(old: list[dict[str, Any]], new: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A factory keeps one entry, as it would in a study file."""
    groups = {group.get("name", k): group for k, group in enumerate(old)}
    for k, group in enumerate(new, len(old)):
        if (name := group.get("name", k)) in groups:
            group = group | {"instances": [*groups[name].get("instances", [1]), *group["instances"]]}
        groups[name] = group
    return list(groups.values())


def grown_attributes(attributes: dict[str, Any], study: ResolvedStudy) -> dict[str, Any]:
    """With room for all that the study asks for, in today's format."""
    attributes = _with_problems_of(study, attributes)
    layout, old, new = attributes["layout"], attributes["study"], study.keys
    whole = old | {
        key: _appended(old.get(key, []), new[key]) for key in ("features", "dims", "n") if key in new
    }
    whole["replicates"] = old["replicates"] | {"count": max(old["replicates"]["count"], study.replicates)}
    axes = {"dim": study.problems.dims, "n": study.n, "features": study.recipe.selection.names}
    versions = {"elahpc": __version__} | {name: version(name) for name in _LIBRARIES}
    return attributes | {
        "elahpc_format": FORMAT,
        "study": whole,
        "layout": layout | {axis: _appended(layout[axis], labels) for axis, labels in axes.items()},
        **{
            key: attributes.get(key, {}) | notes
            for key, notes in feature_origins(study.recipe.selection).items()
        },
        "versions": _appended(attributes["versions"], [versions]),
    }


def method_of(attributes: Mapping[str, Any], key: str) -> Any:
    """One of the `method_attributes`, or None if unknown. Format 1 has no `scale_x`, and left X as it was."""
    return attributes.get(key, "none" if key == "scale_x" and "scale_y" in attributes else None)


def method_attributes(study: ResolvedStudy) -> dict[str, Any]:
    """What fixes the values, besides their coordinates."""
    return {
        "seed": study.recipe.seed,
        "design": study.recipe.design,
        "scheme": study.recipe.scheme,
        "fraction": study.recipe.fraction,
        "scale_x": study.recipe.scale_x,
        "scale_y": study.recipe.scale_y,
    }
