"""Whether a feature differs between functions, between instances and between sample sizes."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from elahpc.analysis.blocks import Block
from elahpc.analysis.rank_tests import rank_sum_pvalues, signed_rank_pvalues
from elahpc.analysis.results import Lacking, Results, ResultsLike, open_results
from elahpc.errors import InputError

MAX_TESTS = 20_000_000
"""In one family, for one feature and dim."""

_HELD_EQUAL = {
    "functions": ["instance", "n"],
    "instances": ["function", "n"],
    "sizes": ["function", "instance"],
}
_COLUMNS = ["feature", "dim", "family", "tests", "percent_rejected"]
_COUNTS = ["rejected", "undefined", "paired", "unpaired"]


def differences(results: ResultsLike, *, alpha: float = 0.05) -> pd.DataFrame:
    """For each feature, dim and family of tests: how many there are, and the percentage rejected.

    The families are the pairs of samples that differ only in their function, instance or size. Replicates
    on the same rows get the Wilcoxon signed-rank test (`paired`), all others the rank-sum test (`unpaired`).
    The Benjamini-Yekutieli correction holds each family's false discovery rate at `alpha`. Tests that lack
    finite values are `undefined`, and left out of `tests`.
    """
    table = _tested(open_results(results), alpha)[0]
    if table.empty:
        raise Lacking("A test needs two functions, instances or sample sizes; these results have one of each")
    return table.copy()


def similar_pairs(results: ResultsLike, *, alpha: float = 0.05) -> pd.DataFrame:
    """The pairs of instances, and of sizes, of one function in which under half of the features differ.

    `first` and `second` are the two instances or sizes; `at` is the n or the instance that they share.
    """
    results = open_results(results)
    tallies = _tested(results, alpha)[1]
    if tallies.empty:
        raise Lacking("Listing similar pairs needs two instances or two sample sizes; these results have one")
    similar = tallies[2 * tallies["differing"] < tallies["features"]]
    first, second = (
        results.samples.loc[numbers].reset_index() for numbers in np.divmod(similar.index.to_numpy(), 1 << 31)
    )
    sizes = first["instance"] == second["instance"]
    return first[["function", "dim"]].assign(
        family=np.where(sizes, "sizes", "instances"),
        first=first["n"].where(sizes, first["instance"]),
        second=second["n"].where(sizes, second["instance"]),
        at=first["instance"].where(sizes, first["n"]),
        differing=similar["differing"].to_numpy(int),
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
    rows, tallies = [], pd.DataFrame({"differing": [], "features": []}, index=np.array([], np.int64))
    for block_rows, rejections in results.map_blocks(partial(_test_block, alpha=alpha), "Tests"):
        rows += block_rows
        tallies = tallies.add(
            pd.DataFrame({"differing": rejections.astype(int), "features": 1}), fill_value=0
        )
    return pd.DataFrame(rows, columns=_COLUMNS + _COUNTS), tallies


def _pairs(places: pd.DataFrame, equal: list[str]) -> np.ndarray:
    """(2, pairs): the positions of all pairs of places that agree in the columns `equal`."""
    groups = places.groupby(equal, sort=False).indices.values()
    return np.hstack([rows[np.array(np.triu_indices(len(rows), 1))] for rows in groups])


def _test_block(block: Block, alpha: float) -> tuple[list[dict], pd.Series]:
    """A row for each family, and whether each pair of samples of one function differs, by the pair's code."""
    values = block.finite()
    pairing, samples = block.places[["pairing", "sample"]].to_numpy().T
    rows, rejections = [], [pd.Series([], index=np.array([], np.int64), dtype=bool)]
    for family, equal in _HELD_EQUAL.items():
        first, second = _pairs(block.places, equal)
        if not len(first):
            continue
        paired = (pairing[first] == pairing[second]) & (pairing[first] >= 0) & (family != "sizes")
        pvalues = np.empty(len(first))
        for test, chosen in ((signed_rank_pvalues, paired), (rank_sum_pvalues, ~paired)):
            if chosen.any():
                pvalues[chosen] = test(values, first[chosen], second[chosen])
        defined = ~np.isnan(pvalues)
        rejected = false_discovery_control(pvalues[defined], method="by") <= alpha
        rows.append({**block.key, "family": family, **_counts(rejected, paired[defined], len(first))})
        if family != "functions":
            rejections.append(pd.Series(rejected, (samples[first] * (1 << 31) + samples[second])[defined]))
    return rows, pd.concat(rejections).sort_index()


def _counts(rejected: np.ndarray, paired: np.ndarray, pairs: int) -> dict[str, float]:
    return {
        "tests": len(rejected),
        "percent_rejected": 100 * rejected.mean() if len(rejected) else np.nan,
        "rejected": rejected.sum(),
        "undefined": pairs - len(rejected),
        "paired": paired.sum(),
        "unpaired": (~paired).sum(),
    }
