"""One sample's features, with their error bars, the rows that they need, and notes on what to distrust."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from elahpc.errors import InputError
from elahpc.features.batch import Batch
from elahpc.features.one_sample import DEFAULT_FEATURES, features_for, reasons_in_words
from elahpc.features.requests import FeatureRequest
from elahpc.features.selection import Selection
from elahpc.features.user_input.arrays import check_seed
from elahpc.features.user_input.user_sample import UserSample
from elahpc.limits import MAX_REPLICATES
from elahpc.problems.outputs import TOLERANCE
from elahpc.profiling.calibration import calibration_of
from elahpc.profiling.cautions import Spelling, as_keyword, sample_cautions, warn_of
from elahpc.profiling.error_bars import (
    FEWEST_RESAMPLES,
    RESAMPLES,
    intervals,
    resampled_features,
    standard_errors,
)
from elahpc.profiling.forecast import rounded_up, rows_needed, tolerances
from elahpc.profiling.nearest import Resemblance, no_comparison, resemblance
from elahpc.profiling.notes import MEANINGLESS, entropy_warnings, error_notes, low_entropies, value_notes
from elahpc.profiling.preparation import Prepared, Treatment, prepare
from elahpc.progress import Progress
from elahpc.sampling.halves import halves, three_quarters

_QUIET_SECONDS = 5


@dataclass(frozen=True)
class Request:
    """What to compute for a sample. `profile` explains each field."""

    features: FeatureRequest | Iterable[FeatureRequest] = DEFAULT_FEATURES
    treatment: Treatment = Treatment()  # noqa: RUF009 (it is frozen)
    resamples: int = RESAMPLES
    seed: int = 1

    def __post_init__(self) -> None:
        count = self.resamples
        if not isinstance(count, Integral) or (count and not FEWEST_RESAMPLES <= count <= MAX_REPLICATES):
            raise InputError(
                f"resamples must be 0, or {FEWEST_RESAMPLES} to {MAX_REPLICATES:,}, not {count!r}"
            )
        check_seed(self.seed)


@dataclass(frozen=True, eq=False)
class Profile:
    table: pd.DataFrame
    prepared: Prepared
    halves: np.ndarray
    """(resamples, features)."""
    cautions: list[str]
    selection: Selection
    voided: dict[str, str]
    """Why, for each feature that has no error bar, or one that does not hold."""

    def resemblance(self) -> Resemblance:
        given, y = self.prepared.given, self.prepared.sample.y[0]
        if given.objectives:
            return no_comparison("they have one objective")
        if any(variable.is_categorical for variable in given.variables):
            return no_comparison("the codes of a categorical variable are fitted to this y")
        return resemblance(self.prepared.unit[~np.isnan(y)], y[~np.isnan(y)])

    def record(self) -> dict[str, Any]:
        return self.prepared.record() | {"resamples": len(self.halves), "warnings": self.cautions}


def profile(
    X: Any,
    y: Any = None,
    features: FeatureRequest | Iterable[FeatureRequest] = DEFAULT_FEATURES,
    bounds: Any = None,
    *,
    variables: Mapping[str, Any] | None = None,
    objectives: Any = None,
    constraints: Any = None,
    equalities: Any = None,
    tolerance: float = TOLERANCE,
    maximize: bool | Iterable[str | bool] = False,
    scale_x: str | None = None,
    scale_y: str | None = None,
    penalty: float | None = None,
    merge_repeats: bool = False,
    thin: bool = False,
    resamples: int = RESAMPLES,
    nearest: bool = True,
    seed: int = 1,
) -> pd.DataFrame:
    """The features of a sample, with how far to trust each.

    Parameters
    ----------
    X, y
        The points, of shape (rows, dim), and their results. Rows that are not finite are left out, with a
        warning.
    features, bounds, variables, objectives, constraints, equalities, tolerance
        As in `compute_features`.
    maximize, scale_x, scale_y, seed
        As in `compute_features`.
    penalty
        Leaves out the rows whose y is at this value or beyond.
    merge_repeats
        Keeps a repeated point once, with its mean y.
    thin
        Keeps a spread-out subset of an optimiser's trace.
    resamples
        The number of half samples behind the error bars; 0 gives none.
    nearest
        Whether to find the BBOB functions that the sample resembles.

    Returns
    -------
    DataFrame
        By feature: its `value`, as `compute_features` gives it; its `standard_error`; `low` and `high`, a 95
        % interval for its mean over samples of this size; a `note`; whether it is `settled`; and roughly the
        `rows_needed` for that. `attrs` has the settings, the `rows` used, those `left_out`, the `warnings`,
        which BBOB functions it `resembles`, and all 24 under `nearest`. With constraints it has the share of
        rows that are `feasible` by each.

    Examples
    --------
    >>> import elahpc
    >>> X = elahpc.design({"a": (-5, 5), "b": (-5, 5)}, 200)[["a", "b"]]
    >>> y = 100 * (X["a"] ** 2 + X["b"] ** 2)
    >>> found = elahpc.profile(X, y)
    >>> print(found.at["r2_q", "settled"], found.attrs["nearest"][0]["name"])
    True Sphere
    """
    treatment = Treatment(
        maximize, bounds, scale_x or "none", scale_y or "none", penalty, merge_repeats, thin
    )
    request = Request(features, treatment, resamples, seed)
    given = UserSample.of(X, y, variables, objectives, constraints, equalities, tolerance)
    found = examine(prepare(given, treatment, int(seed)), request, progress=True)
    warn_of(found.prepared, found.cautions)
    found.table.attrs = found.record() | {"seed": seed}
    if nearest:
        near = found.resemblance()
        found.table.attrs |= {"resembles": near.verdict, "nearest": near.table.to_dict("records")}
    return found.table


def examine(
    prepared: Prepared,
    request: Request,
    spell: Spelling = as_keyword,
    progress: bool = False,
    in_doubt: bool = False,
) -> Profile:
    """`in_doubt` says that some of the variables may be results."""
    sample, scale_y, seed = prepared.sample, prepared.treatment.scale_y, int(request.seed)
    rows, dim = sample.x.shape
    whole = Batch.whole(sample, seed, scale_y)
    selection = features_for(prepared.given, whole, request.features)
    vectors = selection.compute(whole)
    values, reasons = vectors.values[:, 0, 0], reasons_in_words(vectors, selection.names, 0)
    count = request.resamples + request.resamples % 2
    resampled = _resampled(whole, selection, halves(sample.x, count // 2, seed), count, progress)

    def on_larger(names: list[str]) -> np.ndarray:
        return _resampled(
            whole, selection.only(names), three_quarters(sample.x, count, seed), count, progress
        )

    errors = standard_errors(selection, values, resampled, on_larger)
    low, high = intervals(selection, values, errors, count, rows)
    features = list(selection.features.values())
    at_an_end = np.isin(values, (0, 1)) & [feature.share_of_rows for feature in features]
    errors[at_an_end] = np.nan
    calibration = calibration_of(selection, prepared.given.is_mixed)
    allowed = tolerances(selection, calibration, values, dim)
    needed = rounded_up(rows_needed(rows, errors, allowed, calibration["rate"].to_numpy()), rows)
    cautions, meaningless = (
        sample_cautions(prepared, features, spell, in_doubt),
        low_entropies(whole, selection),
    )
    voided = {
        name: caution.note
        for caution in cautions
        for name, feature in selection.features.items()
        if caution.voids_error_bars and caution.concerns(feature)
    }
    needed[[name in voided for name in selection.names]] = np.nan
    columns = {"value": values, "standard_error": errors, "low": low, "high": high, "note": ""}
    settled = pd.array(np.where(np.isnan(needed), None, needed <= rows), dtype="boolean")
    table = pd.DataFrame(columns | {"settled": settled, "rows_needed": needed}, index=calibration.index)

    notes, has_ties = [], any(len(np.unique(column)) < rows for column in (*sample.x.T, *sample.y))
    records = pd.concat([table, calibration], axis=1).to_dict("records")
    for index, (name, feature) in enumerate(selection.features.items()):
        parts = [MEANINGLESS] * (name in meaningless)
        parts += dict.fromkeys(one.note for one in cautions if one.note and one.concerns(feature))
        if selection.is_built_in(name):
            parts += value_notes(feature, selection.family_of[name].of, prepared, has_ties)
        if at_an_end[index]:
            parts.append(f"{'all but ' * bool(values[index])}under {min(1, 3 / rows):.2g} of the box")
        elif len(resampled) and name not in reasons and not (feature.design_only and errors[index] < 1e-12):
            parts += error_notes(records[index], resampled[:, index], allowed[index])
        notes.append(reasons.get(name, "; ".join(parts)))
    texts = [*(caution.text for caution in cautions), *entropy_warnings(meaningless, selection)]
    voided |= {
        name: note
        for name, note, error in zip(selection.names, notes, errors, strict=True)
        if np.isnan(error)
    }
    return Profile(table.assign(note=notes), prepared, resampled, texts, selection, voided)


def _resampled(
    whole: Batch, selection: Selection, resamples: Iterator[np.ndarray], count: int, progress: bool
) -> np.ndarray:
    cost = selection.cost(len(whole.sample.x) // 2, whole.dim, max(1, count), whole.sample.needs_encoding)
    seconds = count * sum(cost[:3])
    with Progress("Error bars", count, enabled=progress and seconds > _QUIET_SECONDS) as shown:
        return resampled_features(whole, selection, resamples, count, shown.advance)[:, 0]
