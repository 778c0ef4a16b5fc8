"""The verdict on each feature, and the choice of a small reliable set."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from elahpc.analysis.reliability.effects import correlations, replicate_shifts
from elahpc.analysis.reliability.separation import separation
from elahpc.analysis.reliability.shares import SOURCES_OF_VARIANCE, typical_noise_shares, variance_shares
from elahpc.analysis.reliability.spread import summaries, variances
from elahpc.analysis.reliability.thresholds import Thresholds
from elahpc.analysis.results.applicability import applicable
from elahpc.analysis.results.opening import Lacking, Results, ResultsLike, open_results
from elahpc.features.catalogue import FEATURES
from elahpc.features.requests import without_target

QUESTIONS = ["low_variance", "differs_between_functions", "stable_across_instances", "stable_across_sizes"]


def verdict(results: ResultsLike, *, thresholds: Thresholds | None = None) -> pd.DataFrame:
    """Whether each feature can be trusted, and the measurements behind the answers.

    An answer is missing (NA) where the results cannot give it. A feature is `reliable` if it is finite often
    enough, varies, and fails none of the four questions on variance, functions, instances and sizes, of which
    the first or second must have an answer. `selected` takes the reliable features by falling share of
    function, passing over those that correlate highly with one already taken.

    Parameters
    ----------
    results
        A store's path, a dataset, a table of features, a list of those, or what `open_results` gave.
    thresholds
        By default `Thresholds()`.

    Returns
    -------
    DataFrame
        A row for each feature. docs/report.md explains the questions.

    Examples
    --------
    >>> import elahpc
    >>> study = elahpc.Study(dims=2, n=[50, 100], features=["fdc", "r2_q"], problems={"suite": "bbob"})
    >>> results = elahpc.dataset(study.select(replicates=20))
    >>> print(elahpc.analysis.verdict(results).at["r2_q", "reliable"])
    True
    """
    results, limits = open_results(results), thresholds or Thresholds()
    measured, matrix = _measurements(results)
    steady = measured["volatility"].fillna(0) <= limits.max_volatility
    steady &= measured["typical_noise_share"].fillna(0) <= limits.max_noise
    answers = pd.DataFrame(
        {
            "low_variance": _answer(measured["noise_share"], lambda x: (x <= limits.max_noise) & steady),
            "differs_between_functions": _answer(
                measured["separation"], lambda x: x >= limits.min_separation
            ),
            "stable_across_instances": _answer(
                measured["instance_share"], lambda x: x <= limits.max_instance
            ),
            "stable_across_sizes": _answer(measured["size_share"], lambda x: x <= limits.max_size),
            "uncorrelated": _answer(measured["correlation"].abs(), lambda x: x < limits.max_correlation),
            "resampling_fit": _answer(measured["shift"], lambda x: x <= limits.max_shift),
        }
    )
    answers["reliable"] = (
        answers[QUESTIONS].fillna(True).all(axis=1)
        & answers[QUESTIONS[:2]].notna().any(axis=1)
        & (measured["finite_share"] >= limits.min_finite)
    ).astype(bool)
    for question in QUESTIONS[2:]:  # without replicates, what fails it may be noise
        answers[question] = answers[question].mask(
            measured["noise_share"].isna() & answers[question].eq(False).fillna(False)
        )
    ranked = measured["function_share"][answers["reliable"]].sort_values(ascending=False, kind="stable")
    answers["selected"] = answers.index.isin(_uncorrelated(list(ranked.index), matrix, limits))
    plain = map(without_target, answers.index)
    return answers.join(measured).assign(
        misled_by=[FEATURES[name].misled_by if name in FEATURES else "" for name in plain]
    )


def _answer(measured: pd.Series, passes: Callable[[pd.Series], pd.Series]) -> pd.Series:
    return passes(measured).astype("boolean").mask(measured.isna())


def _uncorrelated(ranked: list[str], matrix: pd.DataFrame, limits: Thresholds) -> list[str]:
    taken: list[str] = []
    for name in ranked:
        if (
            len(taken) < limits.max_selected
            and not (matrix.loc[name, taken].abs() >= limits.max_correlation).any()
        ):
            taken.append(name)
    return taken


def _measurements(results: Results) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The numbers that the rules look at, NaN where the results lack them; and the correlations."""
    features = pd.Index(results.features, name="feature")

    def measure(compute: Callable[[], pd.Series]) -> pd.Series:
        try:
            return compute().reindex(features).astype(float)
        except Lacking:
            return pd.Series(np.nan, features)

    counts = summaries(results)
    counts = counts[(counts["finite"] > 0) | applicable(results)]
    counts = counts.groupby("feature")[["finite", "replicates"]].sum()
    shares = variance_shares(results).groupby("feature")[SOURCES_OF_VARIANCE].mean().reindex(features)
    shares = shares.where(shares.count(axis=1) > 1)  # a lone source of variance always has all of it
    table = (
        shares.astype(float)
        .add_suffix("_share")
        .assign(
            typical_noise_share=measure(lambda: typical_noise_shares(results)),
            volatility=measure(lambda: variances(results).groupby("feature")["volatility"].median()),
            separation=measure(lambda: separation(results).groupby("feature")["separation"].mean()),
            shift=measure(
                lambda: (
                    replicate_shifts(results)
                    .groupby(["feature", "dim"])["shift"]
                    .median()
                    .abs()
                    .groupby("feature")
                    .max()
                )
            ),
            finite_share=counts["finite"] / counts["replicates"],
        )
    )
    try:
        matrix = correlations(results).loc[features, features]
    except Lacking:
        matrix = pd.DataFrame(np.nan, features, features)
    others = matrix.mask(np.eye(len(features), dtype=bool)).to_numpy()
    nearest = np.nan_to_num(np.abs(others), nan=-1).argmax(axis=1)
    table["correlation"] = others[np.arange(len(features)), nearest]
    table["correlated_with"] = np.where(table["correlation"].notna(), features[nearest], "")
    return table, matrix
