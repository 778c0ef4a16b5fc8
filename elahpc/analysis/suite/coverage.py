"""How well a suite stands for all problems, judged without the map: by distances between median vectors."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from elahpc.analysis.results.sources import PROBLEM
from elahpc.analysis.suite.representatives import OWN
from elahpc.problems.catalogue import members
from elahpc.sampling.seeds import stream

FIRST_BBOB = "bbob, first instances"
RANDOM_SUITES = 200
ISOLATED = 90
"""The largest percentile in `resemblances` that counts as a resemblance."""
_NEIGHBOURS = 3


def problem_distances(medians: pd.DataFrame) -> np.ndarray:
    """The root mean square difference over the measures, between all problems."""
    return cdist(medians, medians) / np.sqrt(medians.shape[1])


def existing_suites(problems: pd.DataFrame) -> dict[str, np.ndarray]:
    """The rows of each benchmark suite among `problems`; of the published 24 only if all are there."""
    suites = {name: rows for name, rows in problems.groupby("suite").indices.items() if name != OWN}
    first = np.flatnonzero((problems["suite"] == "bbob") & (problems["instance"] == 1))
    if len(first):
        suites[FIRST_BBOB] = first
    published = pd.MultiIndex.from_frame(problems[PROBLEM]).get_indexer(members("lang2021_suite"))
    if (published >= 0).all():
        suites["lang2021_suite"] = published
    return suites


def coverage(distances: np.ndarray, suites: Mapping[str, np.ndarray], seed: int) -> pd.DataFrame:
    """For each suite: the `mean` and `worst` distance from a problem to its nearest member; lower is better.

    Random suites of the same size give the 5th, 50th and 95th percentile of both, and the percentage of them
    that the suite beats on the mean.
    """
    rows = {}
    for name, chosen in suites.items():
        generator = stream(seed, "random suites", len(chosen), len(distances), 0)
        draws = [generator.choice(len(distances), len(chosen), replace=False) for _ in range(RANDOM_SUITES)]
        gaps = np.array([distances[suite].min(axis=0) for suite in (chosen, *draws)])
        row: dict[str, float] = {"size": len(chosen)}
        for measure, values in (("mean", gaps.mean(axis=1)), ("worst", gaps.max(axis=1))):
            percentiles = {f"random_{measure}_p{p}": np.percentile(values[1:], p) for p in (5, 50, 95)}
            row |= {measure: values[0], **percentiles}
        rows[name] = row | {"percent_of_random_beaten": 100 * np.mean(gaps[1:].mean(axis=1) > row["mean"])}
    return pd.DataFrame.from_dict(rows, "index").rename_axis("suite")


def resemblances(distances: np.ndarray, problems: pd.DataFrame) -> pd.DataFrame:
    """For each of a user's own problems, its nearest benchmark functions.

    `percentile` places the distance among those from each benchmark to its nearest other function.
    """
    own, functions = (problems["suite"] == OWN).to_numpy(), problems["function"].to_numpy(str)
    benchmarks = np.flatnonzero(~own)
    usual = [distances[row, ~own & (functions != functions[row])].min(initial=np.inf) for row in benchmarks]
    rows = []
    for row in np.flatnonzero(own) if len(set(functions[benchmarks])) > 1 else ():
        nearest = problems.iloc[benchmarks[np.argsort(distances[row, benchmarks])]].drop_duplicates(
            "function"
        )
        for other in nearest.index[:_NEIGHBOURS]:
            percentile = 100 * np.mean(np.less(usual, distances[row, other]))
            same = problems.at[row, "cluster"] == problems.at[other, "cluster"]
            pair = (*problems.loc[row, PROBLEM], *problems.loc[other, PROBLEM])
            rows.append((*pair, distances[row, other], percentile, same, percentile <= ISOLATED))
    columns = ["benchmark", "benchmark_instance", "distance", "percentile", "same_cluster", "resembles"]
    return pd.DataFrame(rows, columns=[*PROBLEM, *columns])


def measure_spreads(
    scaled: pd.DataFrame, problems: pd.DataFrame, suites: Mapping[str, np.ndarray]
) -> pd.DataFrame:
    """For each suite and measure: the five numbers and the standard deviation of its scaled runs."""
    tables = {}
    for name, rows in suites.items():
        runs = scaled[
            scaled.index.droplevel("replicate").isin(pd.MultiIndex.from_frame(problems[PROBLEM].iloc[rows]))
        ]
        numbers = runs.quantile([0, 0.25, 0.5, 0.75, 1]).set_axis(
            ["minimum", "q25", "median", "q75", "maximum"]
        )
        tables[name] = numbers.T.assign(standard_deviation=runs.std())
    return pd.concat(tables, names=["suite", "feature"]).reset_index()
