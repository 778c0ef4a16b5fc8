"""How the points of two samples were chosen, as far as that moves their features."""

import numpy as np

from elahpc.profiling.crowding import CROWDED, crowded_share, nearest_gaps
from elahpc.profiling.preparation import Prepared
from elahpc.sampling.evenness import STRATIFIED, imbalance

_UNEVEN = 5.0  # an `imbalance` that uniform points all but never have
_SPACED_ON = 1_000
_STANDARD_ERRORS = 5.0


def _kind(prepared: Prepared) -> str:
    unit = np.unique(prepared.unit, axis=0)
    if crowded_share(unit) >= CROWDED:
        return "clustered, like an optimiser's trace"
    if not (real := [column for column in unit.T if 2 * len(np.unique(column)) > len(column)]):
        return "on a grid"
    typical = np.median([imbalance(column) for column in real])
    if typical < STRATIFIED:
        return "stratified, like a Latin hypercube"
    return "unevenly spread" if typical > _UNEVEN else "random"


def design_difference(wholes: list[Prepared], parts: list[Prepared]) -> str | None:
    """In words. The `parts` are random rows of the two `wholes`, equally many of each."""
    first, second = map(_kind, wholes)
    if first != second:
        return f"the first is {first}, and the second is {second}"
    gaps = np.array([nearest_gaps(part.unit[:_SPACED_ON]) for part in parts])
    means, error = gaps.mean(axis=1), np.sqrt(gaps.var(axis=1).sum() / gaps.shape[1])
    if np.ptp(means) > _STANDARD_ERRORS * error:
        wider = ("first", "second")[np.argmax(means)]
        return f"the rows of the {wider} are {np.ptp(means) / means.max():.0%} further apart, as Sobol's are"
    return None
