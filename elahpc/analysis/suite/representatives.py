"""One problem from each cluster of a map."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from elahpc.errors import unknown
from elahpc.problems.catalogue import SUITES

OWN = "own"
_BASES = ("most of its runs", "some of its runs", "nearest unused")


def suite_of(function: str) -> str:
    """The benchmark suite that a label belongs to, or `OWN`."""
    suite, dot, _ = function.partition(".")
    return suite if dot and suite in SUITES else OWN


def tiers(functions: Sequence[str], prefer: Sequence[str]) -> np.ndarray:
    """For each function, the first index in `prefer` with its label or the start of its suite's name."""
    for preferred in prefer:
        if preferred not in functions and not (
            preferred and any(name.startswith(preferred) for name in (*SUITES, OWN))
        ):
            raise unknown("suite or function to prefer", preferred, dict.fromkeys([*SUITES, OWN, *functions]))
    matches = [
        [*(function == preferred or suite_of(function).startswith(preferred) for preferred in prefer), True]
        for function in functions
    ]
    return np.argmax(matches, axis=1)


def pick(
    shares: np.ndarray,
    distances: np.ndarray,
    ranks: np.ndarray,
    functions: np.ndarray,
    fill: Collection[int] = (),
    used: Sequence[int] = (),
) -> dict[int, tuple[int, str]]:
    """By cluster, from 0: a problem that is not among `used`, and the basis of that choice.

    `shares` (of a problem's runs) and `distances` (to the centroid) are (problems, clusters). Among problems
    with most of their runs in the cluster, the order is: a function that is not among `used`, the tier in
    `ranks`, the distance. A cluster without such a problem takes the one with most runs in it.
    Failing that it stays empty, unless it is among `fill` and so takes the nearest.
    """
    free, repeats = np.ones(len(shares), bool), np.isin(functions, functions[list(used)])
    free[list(used)] = False
    homes, names = shares.argmax(axis=1), np.unique(functions, return_inverse=True)[1]
    chosen: dict[int, tuple[int, str]] = {}
    for basis in _BASES:
        for cluster in range(shares.shape[1]):
            eligible, keys = {
                _BASES[0]: (homes == cluster, (ranks, repeats)),
                _BASES[1]: (shares[:, cluster] > 0, (-shares[:, cluster],)),
                _BASES[2]: (cluster in fill, ()),
            }[basis]
            order = np.lexsort((names, distances[:, cluster], *keys))
            candidates = order[(eligible & free)[order]]
            if cluster not in chosen and len(candidates):
                chosen[cluster], free[candidates[0]] = (int(candidates[0]), basis), False
    return dict(sorted(chosen.items()))


def cluster_coverage(problems: pd.DataFrame, clusters: int) -> pd.DataFrame:
    """For each suite and cluster, how many of the suite's problems have most of their runs there."""
    counts = pd.crosstab(problems["suite"], problems["cluster"])
    return counts.reindex(columns=range(1, clusters + 1), fill_value=0).rename_axis(columns=None)
