"""Whether a feature differs between functions, between instances and between sample sizes."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from elahpc.analysis.results.opening import Lacking, Results, ResultsLike, open_results
from elahpc.analysis.results.slabs import Slab
from elahpc.analysis.statistics.noise import Means, difference_pvalues
from elahpc.analysis.statistics.rank_tests import rank_sum_pvalues, signed_rank_pvalues
from elahpc.errors import InputError, unknown

MAX_TESTS = 20_000_000
"""In one family, for one feature and dim."""

_HELD_EQUAL = {
    "functions": ["instance", "n"],
    "instances": ["function", "n"],
    "sizes": ["function", "instance"],
}
_COLUMNS = ["feature", "dim", "family", "tests", "percent_rejected"]
_COUNTS = ["rejected", "undefined", "paired", "unpaired", "percent_beyond_noise"]
_TESTS = ("beyond_noise", "paper")


def differences(results: ResultsLike, *, alpha: float = 0.05) -> pd.DataFrame:
    """How often a feature differs between functions, between instances and between sizes.

    The families are the pairs of samples that differ only in their function, instance or size.
    `percent_beyond_noise` sets the difference of two means against the noise of fresh samples, and holds its
    level under every scheme. `percent_rejected` is the figure of Muñoz et al., which takes resamples for
    independent runs and so finds most functions to differ from themselves: replicates on the same rows get
    the Wilcoxon signed-rank test (`paired`), all others the rank-sum test (`unpaired`).

    The Benjamini-Yekutieli correction holds each family's false discovery rate at `alpha`. Tests that lack
    finite values are `undefined`, and left out of `tests`.

    Parameters
    ----------
    results
        A store's path, a dataset, a table of features, a list of those, or what `open_results` gave.
    alpha
        The false discovery rate of each family of tests.

    Returns
    -------
    DataFrame
        For each feature, dim and `family`: the number of `tests`, and the percentages that find a difference.

    Examples
    --------
    >>> import elahpc
    >>> study = elahpc.Study(dims=2, n=[50, 100], features=["fdc", "r2_q"], problems={"suite": "bbob"})
    >>> results = elahpc.dataset(study.select(replicates=20))
    >>> elahpc.analysis.differences(results).groupby("family")["tests"].first().to_dict()
    {'functions': 552, 'sizes': 24}
    """
    table = _tested(open_results(results), alpha)[0]
    if table.empty:
        raise Lacking("A test needs two functions, instances or sample sizes; these results have one of each")
    return table.copy()


def similar_pairs(results: ResultsLike, *, alpha: float = 0.05, test: str = "beyond_noise") -> pd.DataFrame:
    """The pairs of instances, and of sizes, of one function in which under half of the features differ.

    `first` and `second` are the two instances or sizes; `at` is the n or the instance that they share.
    `test="paper"` takes the rank tests behind `percent_rejected`.
    """
    if test not in _TESTS:
        raise unknown("test", test, _TESTS)
    results = open_results(results)
    tallies = _tested(results, alpha)[1]
    if tallies.empty:
        raise Lacking("Listing similar pairs needs two instances or two sample sizes; these results have one")
    similar = tallies[2 * tallies[test] < tallies["features"]]
    first, second = (
        results.samples.loc[numbers].reset_index() for numbers in np.divmod(similar.index.to_numpy(), 1 << 31)
    )
    sizes = first["instance"] == second["instance"]
    return first[["function", "dim"]].assign(
        family=np.where(sizes, "sizes", "instances"),
        first=first["n"].where(sizes, first["instance"]),
        second=second["n"].where(sizes, second["instance"]),
        at=first["instance"].where(sizes, first["n"]),
        differing=similar[test].to_numpy(int),
        features=similar["features"].to_numpy(int),
    )


def check_share(name: str, value: float) -> None:
    if not 0 < value < 1:
        raise InputError(f"{name} must lie between 0 and 1, not {value}")


def _tested(results: Results, alpha: float) -> tuple[pd.DataFrame, pd.DataFrame]:
    check_share("alpha", alpha)
    results.require("replicate", "A test")
    for family, keys in _HELD_EQUAL.items():
        sizes = results.samples.groupby(["dim", *keys]).size()
        if (most := (sizes * (sizes - 1) // 2).groupby("dim").sum().max()) > MAX_TESTS:
            raise Lacking(
                f"There are {most:,} pairs of {family} at one dim, over the limit of {MAX_TESTS:,} tests; "
                "analyse a selection"
            )
    return results.kept(_test_all, alpha)


def _test_all(results: Results, alpha: float) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows, tallies = [], _tally(np.array([], np.int64), [], [])
    test = partial(_test_slab, alpha=alpha, estimates=_estimates_of_resamples(results))
    for slab_rows, slab_tallies in results.map_slabs(test, "Tests"):
        rows += slab_rows
        tallies = tallies.add(slab_tallies, fill_value=0)
    return pd.DataFrame(rows, columns=_COLUMNS + _COUNTS), tallies


def _estimates_of_resamples(results: Results) -> np.ndarray:
    return np.where(results.inventory["shared_noise"] > 0, results.estimates(), np.nan)


def _tally(codes: np.ndarray, *differing: Any) -> pd.DataFrame:
    """By the code of a pair of samples: whether each of `_TESTS` finds that one feature differs."""
    return pd.DataFrame({**dict(zip(_TESTS, differing, strict=True)), "features": 1}, codes, dtype=int)


def _test_slab(slab: Slab, alpha: float, estimates: np.ndarray) -> tuple[list[dict], pd.DataFrame]:
    """A row for each family, and the `_tally` of the pairs of samples of one function."""
    values = slab.finite()
    means, (pairing, samples) = (
        Means.of(values, slab.inventory),
        slab.inventory[["pairing", "sample"]].to_numpy().T,
    )
    rows, tallies = [], [_tally(np.array([], np.int64), [], [])]
    for family, equal in _HELD_EQUAL.items():
        groups = [
            group for group in slab.inventory.groupby(equal, sort=False).indices.values() if len(group) > 1
        ]
        if not groups:
            continue
        first, second = np.hstack([group[np.array(np.triu_indices(len(group), 1))] for group in groups])
        # Two sizes have designs of their own, so their replicates are never paired.
        paired_by, own = (
            (np.full(len(values), -1), estimates[slab.inventory.index])
            if family == "sizes"
            else (pairing, None)
        )
        paired = (paired_by[first] == paired_by[second]) & (paired_by[first] >= 0)
        by_ranks = np.empty(len(first))
        for test, chosen in ((signed_rank_pvalues, paired), (rank_sum_pvalues, ~paired)):
            if chosen.any():
                by_ranks[chosen] = test(values, first[chosen], second[chosen])
        by_noise = np.concatenate([difference_pvalues(means, group, paired_by, own) for group in groups])
        defined = ~np.isnan(by_ranks)
        beyond, rejected = (
            false_discovery_control(pvalues[defined], method="by") <= alpha
            for pvalues in (by_noise, by_ranks)
        )
        rows.append({**slab.key, "family": family, **_counts(beyond, rejected, paired[defined], len(first))})
        if family != "functions":
            tallies.append(_tally((samples[first] * (1 << 31) + samples[second])[defined], beyond, rejected))
    return rows, pd.concat(tallies).sort_index()


def _counts(beyond: np.ndarray, rejected: np.ndarray, paired: np.ndarray, pairs: int) -> dict[str, float]:
    return {
        "tests": len(rejected),
        "percent_rejected": 100 * rejected.mean() if len(rejected) else np.nan,
        "percent_beyond_noise": 100 * beyond.mean() if len(beyond) else np.nan,
        "rejected": rejected.sum(),
        "undefined": pairs - len(rejected),
        "paired": paired.sum(),
        "unpaired": (~paired).sum(),
    }
