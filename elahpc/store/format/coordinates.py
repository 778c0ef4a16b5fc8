"""The labels of a dataset of results, lazy or stored."""

from collections.abc import Sequence

import numpy as np

from elahpc.features.selection import Selection
from elahpc.study.chunking import Chunking
from elahpc.study.description import Study

DIMS = ("function", "instance", "dim", "n", "replicate")

Coordinates = dict[str, tuple[tuple[str, ...], np.ndarray, dict[str, str]]]


def coordinates(
    study: Study, chunking: Chunking, dims: Sequence[int], sizes: Sequence[int], count: int
) -> Coordinates:
    exists = np.zeros((len(chunking.functions), len(chunking.instances), len(dims)), dtype=bool)
    allowed = {label: [entry.allows(label, dim) for dim in dims] for label, entry in study._entries.items()}
    for key in study._members:
        exists[chunking.position(key)] = allowed[key[0]]
    described = {
        "function": (("function",), np.array(chunking.functions, dtype=object), "function"),
        "instance": (("instance",), np.array(chunking.instances), "instance"),
        "dim": (("dim",), np.array(dims), "number of variables"),
        "n": (("n",), np.array(sizes), "points per dimension"),
        "replicate": (("replicate",), np.arange(count), "replicate"),
        "sample_size": (("dim", "n"), np.outer(dims, sizes), "rows in a sample"),
        "exists": (DIMS[:3], exists, "whether the problem exists"),
    }
    return {name: (axes, values, {"long_name": text}) for name, (axes, values, text) in described.items()}


def feature_attributes(selection: Selection) -> dict[str, dict[str, str]]:
    family_of = {name: family.name for family, names in selection.families for name in names}
    return {
        name: {"long_name": feature.definition, "family": family_of[name]}
        for name, feature in selection.features.items()
    }
