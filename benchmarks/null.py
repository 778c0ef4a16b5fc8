"""What the analyses find where nothing differs, and how often they find what does.

    python -m benchmarks.null [--seeds 10] [--replicates 200] [--features munoz2021]

The samples have 400 rows of the 24 BBOB functions at D = 2. f(x) and f(-x) have the same true features, and
share their rows. A function under two seeds has them too, on other rows. Figures are percentages.
"""

import argparse
from itertools import combinations

import numpy as np
import pandas as pd
import xarray as xr

import elahpc
from elahpc import analysis
from elahpc.analysis.statistics.noise import Means, difference_pvalues

SCHEMES = ("bootstrap", "subsample", "independent")
GAPS = [0, 1, 2, 3, 4, 6, np.inf]


def plain(instance: int, dim: int):
    return elahpc.problem(f"bbob.f{instance:02}", dim)


def mirrored(instance: int, dim: int):
    function = plain(instance, dim)
    return lambda x: function(-x)


def mirror_images(scheme: str, seed: int, replicates: int, features: str) -> xr.Dataset:
    """The functions "plain" and "mirrored", whose instances are the 24 BBOB functions."""
    keys = {"bounds": (-5, 5), "batch": True, "instances": "1-24"}
    study = elahpc.Study(
        seed=seed,
        dims=2,
        n=200,
        features=features,
        replicates={"scheme": scheme, "count": replicates},
        problems=[{"factory": factory, **keys} for factory in (plain, mirrored)],
    )
    return elahpc.dataset(study, {"function": -1}).compute(scheduler="sync")


def against_itself(first: xr.Dataset, second: xr.Dataset) -> list[xr.Dataset]:
    return [first.sel(function=["plain"]), second.sel(function=["plain"]).assign_coords(function=["again"])]


def single_tests(pairs: xr.Dataset | list[xr.Dataset]) -> pd.DataFrame:
    """By feature and instance: the p-value between its two functions, with no correction for many tests."""

    def test(slab):
        means, pairing = Means.of(slab.finite(), slab.inventory), slab.inventory["pairing"].to_numpy()
        groups = slab.inventory.groupby("instance").indices.values()
        return slab.key["feature"], [difference_pvalues(means, rows, pairing)[0] for rows in groups]

    return pd.DataFrame(dict(analysis.open_results(pairs).map_slabs(test, "")))


def level(cases: list) -> dict[str, float]:
    tables = pd.concat(analysis.differences(case).query("family == 'functions'") for case in cases)
    pvalues = pd.concat(map(single_tests, cases))
    alone = (pvalues <= 0.05).sum() / pvalues.count()
    verdicts = pd.concat(
        analysis.verdict(case)
        for whole in cases[:2]
        for case in (analysis.open_results(whole, instances=[number]) for number in range(1, 25))
    )
    return {
        "percent_rejected": tables["percent_rejected"].mean(),
        "percent_beyond_noise": tables["percent_beyond_noise"].mean(),
        "single tests": 100 * alone.mean(),
        "single tests, worst feature": 100 * alone.max(),
        "verdicts of 'differs'": 100 * verdicts["differs_between_functions"].mean(),
        "share of function": 100 * verdicts["function_share"].mean(),
        "separation": 100 * verdicts["separation"].mean(),
    }


def power(datasets: list[xr.Dataset], fresh: xr.Dataset) -> pd.Series:
    """Single tests between two BBOB functions, by their true gap in standard deviations of its estimate."""
    lines = []
    for name in fresh:
        runs = fresh[name].sel(function="plain").squeeze().to_numpy()
        gaps = [abs(np.mean(a - b)) / (np.std(a - b) or np.nan) for a, b in combinations(runs, 2)]
        for dataset in datasets:
            results = analysis.open_results(dataset[[name]].sel(function=["plain"]))
            (slab,) = results.map_slabs(lambda slab: slab, "")
            pvalues = difference_pvalues(Means.of(slab.finite(), slab.inventory), np.arange(24), np.zeros(24))
            lines.append(pd.DataFrame({"gap": gaps, "found": 100.0 * (pvalues <= 0.05)}))
    table = pd.concat(lines)
    return table.groupby(pd.cut(table["gap"], GAPS))["found"].mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--replicates", type=int, default=200)
    parser.add_argument("--features", default="munoz2021")
    options = parser.parse_args()
    fresh = mirror_images("independent", 0, 2 * options.replicates, options.features)
    levels, powers = {}, {}
    for scheme in SCHEMES:
        seeds = range(1, options.seeds + 1)
        datasets = [mirror_images(scheme, seed, options.replicates, options.features) for seed in seeds]
        levels[scheme, "mirror images"] = level(datasets)
        if scheme == "independent" and (xi := [name for name in fresh if name.startswith("xi_")]):
            # A k-d split gives the odd row to the upper side, so the mean of a ξ is not quite symmetric.
            levels[scheme, "without ξ"] = level([dataset.drop_vars(xi) for dataset in datasets])
        levels[scheme, "two seeds"] = level(
            [against_itself(datasets[k - 1], datasets[k]) for k in range(len(seeds))]
        )
        powers[scheme] = power(datasets, fresh)
    print(pd.DataFrame(levels).round(1).to_string(), pd.DataFrame(powers).round(0).to_string(), sep="\n\n")


if __name__ == "__main__":
    main()
