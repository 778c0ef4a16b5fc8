"""The report's lesser tables, and its experiments, by the names of their files."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from elahpc.analysis.reliability import (
    comparisons,
    effects,
    experiments,
    exploration,
    separation,
    shares,
    spread,
)
from elahpc.analysis.results.opening import ResultsLike
from elahpc.analysis.sample_size import precision, robustness
from elahpc.errors import unknown

_EVIDENCE: dict[str, Callable[..., pd.DataFrame]] = {
    "fitness_distance": exploration.fitness_distances,
    "y_density": exploration.y_densities,
    "instance_ranges": exploration.instance_ranges,
    "dispersion_levels": exploration.dispersion_levels,
    "variances": spread.variances,
    "variance_trends": spread.variance_trends,
    "similar_pairs": comparisons.similar_pairs,
    "variance_shares": shares.variance_shares,
    "separation": separation.separation,
    "replicate_shifts": effects.replicate_shifts,
    "noise_ratios": precision.noise_ratios,
    "robustness_percentiles": lambda results, **options: robustness.robustness_percentiles(
        robustness.points_of_robustness(results, **options)
    ),
}
_EXPERIMENTS: dict[str, Callable[..., pd.DataFrame]] = {
    "shift": experiments.shift_experiment,
    "rotation": experiments.rotation_experiment,
    "significances": experiments.significance_experiment,
    "autocorrelation": experiments.autocorrelation_experiment,
    "variance_of_the_mean": experiments.bootstrap_experiment,
}


def evidence(results: ResultsLike, name: str, **options: Any) -> pd.DataFrame:
    """One of the report's tables.

    Parameters
    ----------
    results
        A store's path, a dataset, a table of features, a list of those, or what `open_results` gave.
    name
        Exploration: fitness_distance, y_density, instance_ranges, dispersion_levels. Statistics: variances,
        variance_trends, similar_pairs. Effect sizes: variance_shares, separation, replicate_shifts. Sample
        size: noise_ratios, robustness_percentiles.
    **options
        Those of that table.

    Returns
    -------
    DataFrame
        docs/analysis.md gives the columns and options of each table.

    Examples
    --------
    >>> import elahpc
    >>> study = elahpc.Study(dims=2, n=[50, 100], features=["fdc", "r2_q"], problems={"suite": "bbob"})
    >>> results = elahpc.dataset(study.select(replicates=20))
    >>> list(elahpc.analysis.evidence(results, "variance_shares").columns)
    ['feature', 'dim', 'function', 'instance', 'size', 'noise']
    """
    if name not in _EVIDENCE:
        raise unknown("table", name, _EVIDENCE)
    return _EVIDENCE[name](results, **options)


def experiment(name: str, **options: Any) -> pd.DataFrame:
    """An experiment of Muñoz, Kirley and Smith-Miles (2021) that needs no store.

    Parameters
    ----------
    name
        shift, rotation, significances, autocorrelation or variance_of_the_mean.
    **options
        Those of that experiment.

    Returns
    -------
    DataFrame
        docs/analysis.md says what each shows, and gives its options.

    Examples
    --------
    >>> from elahpc.analysis import experiment
    >>> print(experiment("shift", shifts=[-5])["r2_l"].iloc[0].round(3))
    0.889
    """
    if name not in _EXPERIMENTS:
        raise unknown("experiment", name, _EXPERIMENTS)
    return _EXPERIMENTS[name](**options)
