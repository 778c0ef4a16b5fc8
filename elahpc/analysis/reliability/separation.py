"""How well one value of a feature tells two functions apart."""

import numpy as np
import pandas as pd
from scipy import special

from elahpc.analysis.reliability.spread import moments
from elahpc.analysis.results.opening import Lacking, Results, ResultsLike, open_results
from elahpc.analysis.results.slabs import Slab
from elahpc.analysis.statistics.noise import LEVEL, Means, difference_errors
from elahpc.analysis.statistics.rank_tests import superiorities

SEPARATED = 0.95
_POOLED_VALUES = 500  # more are thinned to this many quantiles, which moves a separation by under 0.002
_RANKED_REPLICATES = 250  # enough to tell how noisy a function's ranks are


def separation(results: ResultsLike) -> pd.DataFrame:
    """For each feature, dim and n: how well one value tells two functions apart.

    Take a value of each, from any instance and replicate. A pair's separation is the chance that the two lie
    in their usual order: 0.5 is a coin toss and 1 no overlap. What sampling noise adds to it is taken off,
    and it is 0.5 unless the functions differ by more than that. `separation` is its mean over the pairs, and
    `percent_separated` counts the pairs that reach 0.95.
    """
    results = open_results(results)
    results.require("function", "Separating functions")
    if results.inventory.groupby(["feature", "function", "dim", "n"])["finished"].sum().max() < 2:
        raise Lacking("Separating functions needs two replicates or instances; these results have one")
    return results.kept(_separation).copy()


def _separation(results: Results) -> pd.DataFrame:
    rows = [row for rows in results.map_slabs(_separate_slab, "Separation") for row in rows]
    return pd.DataFrame(rows, columns=["feature", "dim", "n", "pairs", "separation", "percent_separated"])


def _separate_slab(slab: Slab) -> list[tuple]:
    rows, values = [], slab.finite()
    for n, at_size in slab.inventory.reset_index(drop=True).groupby("n"):
        if len(chances := _chances(values[at_size.index], at_size)):
            rows.append(
                (*slab.key.values(), n, len(chances), chances.mean(), 100 * np.mean(chances >= SEPARATED))
            )
    return rows


def _chances(values: np.ndarray, inventory: pd.DataFrame) -> np.ndarray:
    """The separation of each pair of functions that have two values each.

    On the scale z = Φ⁻¹(chance), noise of variance k adds k to the expected z², so that is subtracted.
    """
    functions = pd.factorize(inventory["function"])[0]
    members = pd.Series(functions).groupby(functions).indices.values()
    pooled = np.array([_thinned(values[instances]) for instances in members])
    counts, means, variances = moments(pooled / (np.nan_to_num(np.abs(pooled)).max() or 1.0))
    first, second = np.triu_indices(len(pooled), 1)
    first, second = (side[(counts[first] > 1) & (counts[second] > 1)] for side in (first, second))
    if not len(first):
        return np.empty(0)
    chances, deviations = superiorities(pooled, first, second), np.sqrt(variances)
    overlaps, both = np.minimum(chances, 1 - chances), np.hypot(deviations[first], deviations[second])
    errors, correlations, replicates = _rank_noise(values, inventory, functions)
    errors = errors * deviations
    with np.errstate(divide="ignore", invalid="ignore"):
        z = -special.ndtri(np.maximum(overlaps, 0.5 / (counts[first] * counts[second])))
        # Without overlap, ranks cannot tell how far apart the two are.
        z = np.where(overlaps > 0, z, np.fmax(z, np.abs(means[first] - means[second]) / both))
        noise = difference_errors(errors[first], errors[second], correlations[first, second]) / both
        noise = np.nan_to_num(noise)
        ratio = np.mean(np.where(z > 0, (z / noise) ** 2, 0))
    freedom = np.count_nonzero(counts > 1) - 1
    if special.fdtrc(freedom, freedom * (np.median(replicates[counts > 1]) - 1), ratio) > LEVEL:
        return np.full(len(z), 0.5)
    return special.ndtr(np.sqrt(np.maximum(z**2 - noise**2, 0)))


def _rank_noise(values: np.ndarray, inventory: pd.DataFrame, functions: np.ndarray) -> tuple[np.ndarray, ...]:
    """By function: the standard error of its rank, in units of its own spread; the correlations between
    those errors; and the number of values that each error rests on."""
    values = values[:, :_RANKED_REPLICATES]
    owners = np.repeat(functions, values.shape[1])
    ranks = pd.Series(values.ravel()).groupby(owners).rank()
    deviations = ranks.groupby(owners).transform("std")
    scores = (ranks / deviations.where(deviations > 0, 1.0)).to_numpy().reshape(values.shape)
    centred = pd.DataFrame(scores)
    centred = centred.sub(centred.mean(axis=1), axis=0).groupby(functions).mean()
    own = inventory.drop_duplicates("function")
    found = Means.of(centred.to_numpy(), own)
    # With a single replicate, the instances have to stand in for the runs.
    instances = ranks.groupby(owners).count().to_numpy().clip(1)
    has_runs = found.counts > 1
    return (
        np.where(has_runs, found.errors, instances**-0.5),
        found.correlations(np.arange(len(own)), own["pairing"].to_numpy()),
        np.where(has_runs, found.counts, instances),
    )


def _thinned(values: np.ndarray) -> np.ndarray:
    ordered = np.sort(values[np.isfinite(values)])
    if len(ordered) > _POOLED_VALUES:
        return ordered[((np.arange(_POOLED_VALUES) + 0.5) * len(ordered) / _POOLED_VALUES).astype(int)]
    return np.concatenate([ordered, np.full(_POOLED_VALUES - len(ordered), np.nan)])
