"""A store's root attributes: those of a new store, and those after a run has asked for more."""

from importlib.metadata import version
from typing import Any

from elahpc import __version__
from elahpc.store.folder import FORMAT
from elahpc.store.format.origins import feature_origins
from elahpc.study.chunking import Chunking
from elahpc.study.resolved import ResolvedStudy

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


def grown_attributes(attributes: dict[str, Any], study: ResolvedStudy) -> dict[str, Any]:
    """With room for all that the study asks for, in today's format."""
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


def method_attributes(study: ResolvedStudy) -> dict[str, Any]:
    """What fixes the values, besides their coordinates."""
    return {
        "seed": study.recipe.seed,
        "design": study.recipe.design,
        "scheme": study.recipe.scheme,
        "fraction": study.recipe.fraction,
        "scale_y": study.recipe.scale_y,
    }
