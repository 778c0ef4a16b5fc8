"""The labels of a dataset of results, lazy or stored."""

from collections.abc import Sequence

import numpy as np

from elahpc.features.family import RANK, VIOLATION
from elahpc.features.reasons import Reason
from elahpc.features.selection import Selection
from elahpc.study.chunking import Chunking
from elahpc.study.resolved import ResolvedStudy

DIMS = ("function", "instance", "dim", "n", "replicate")

GROUPS = ("", "estimates", "reasons", "estimates/reasons")
"""Each has an array for every feature."""
REASON_ATTRIBUTES = {
    "flag_values": list(map(int, Reason)),
    "flag_meanings": " ".join(reason.name.lower() for reason in Reason),
}
Coordinates = dict[str, tuple[tuple[str, ...], np.ndarray, dict[str, str]]]


def coordinates(
    study: ResolvedStudy, chunking: Chunking, dims: Sequence[int], sizes: Sequence[int], count: int
) -> Coordinates:
    exists = np.zeros((len(chunking.functions), len(chunking.instances), len(dims)), dtype=bool)
    allowed = {
        label: [group.allows(label, dim) for dim in dims] for label, group in study.problems.group_of.items()
    }
    for key in study.problems.keys:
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
    described = {}
    for name, feature in selection.features.items():
        family = selection.family_of[name]
        target = {RANK: "dominance rank", VIOLATION: "violation"}.get(family.of, f"objective {family.of}")
        definition = feature.definition + f"; y is the {target}" * bool(family.of)
        described[name] = {"long_name": definition, "family": family.name}
    return described
