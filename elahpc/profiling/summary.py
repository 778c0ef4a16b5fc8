"""One sample's features, with their error bars, the rows that they need, and notes on what to distrust."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from elahpc.errors import InputError
from elahpc.features.batch import Batch
from elahpc.features.families.information import ENTROPY
from elahpc.features.family import Feature
from elahpc.features.one_sample import reasons_in_words
from elahpc.features.requests import FeatureRequest, select_features
from elahpc.features.selection import Selection
from elahpc.limits import MAX_REPLICATES
from elahpc.profiling.calibration import calibration_of
from elahpc.profiling.cautions import Spelling, as_keyword, sample_cautions
from elahpc.profiling.error_bars import (
    FEWEST_RESAMPLES,
    RESAMPLES,
    intervals,
    resampled_features,
    standard_errors,
)
from elahpc.profiling.forecast import rounded_up, rows_needed, tolerances
from elahpc.profiling.nearest import Resemblance, resemblance
from elahpc.profiling.preparation import Prepared, Treatment, prepare
from elahpc.progress import Progress
from elahpc.sampling.halves import halves, three_quarters

_LOW_ENTROPY = 0.5
_QUIET_SECONDS = 5
_DRIFT = 2


@dataclass(frozen=True)
class Request:
    """What to compute for a sample. `profile` explains each field."""

    features: FeatureRequest | Iterable[FeatureRequest] = "munoz2021"
    treatment: Treatment = Treatment()  # noqa: RUF009 (it is frozen)
    resamples: int = RESAMPLES
    seed: int = 1

    def __post_init__(self) -> None:
        count, seed = self.resamples, self.seed
        if not isinstance(count, Integral) or (count and not FEWEST_RESAMPLES <= count <= MAX_REPLICATES):
            raise InputError(
                f"resamples must be 0, or {FEWEST_RESAMPLES} to {MAX_REPLICATES:,}, not {count!r}"
            )
        if not isinstance(seed, Integral) or seed < 0:
            raise InputError(f"seed must be a whole number from 0 up, not {seed!r}")


@dataclass(frozen=True, eq=False)
class Profile:
    table: pd.DataFrame
    prepared: Prepared
    halves: np.ndarray
    """(resamples, features)."""
    cautions: list[str]

    def resemblance(self) -> Resemblance:
        return resemblance(self.prepared.unit, self.prepared.cost)

    def record(self) -> dict[str, Any]:
        """The rows and settings that the values rest on, as plain data."""
        prepared = self.prepared
        bounds = dict(zip(prepared.variables, prepared.bounds.tolist(), strict=True))
        return {
            "rows": len(prepared.y),
            "left_out": prepared.left_out,
            **asdict(prepared.treatment) | {"bounds": bounds},
            "resamples": len(self.halves),
            "warnings": self.cautions,
        }


def profile(
    X: Any,
    y: Any,
    features: FeatureRequest | Iterable[FeatureRequest] = "munoz2021",
    bounds: Any = None,
    *,
    maximize: bool = False,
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
    features, scale_y, seed
        As in `compute_features`.
    bounds
        As in `compute_features`, or a dict by column name.
    maximize
        Whether higher y is better. The features are then those of −y.
    scale_x
        "minmax" maps each variable's bounds to [0, 1].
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
        which BBOB functions it `resembles`, and all 24 under `nearest`.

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
    found = examine(X, y, Request(features, treatment, resamples, seed), progress=True)
    if failed := found.prepared.left_out.get("failed"):
        warnings.warn(f"rows left out because X or y is not finite: {failed:,}", stacklevel=2)
    for caution in found.cautions:
        warnings.warn(caution, stacklevel=2)
    found.table.attrs = found.record() | {"seed": seed}
    if nearest:
        near = found.resemblance()
        found.table.attrs |= {"resembles": near.verdict, "nearest": near.table.to_dict("records")}
    return found.table


def examine(
    X: Any, y: Any, request: Request, spell: Spelling = as_keyword, progress: bool = False
) -> Profile:
    prepared = prepare(X, y, request.treatment)
    sample, scale_y, seed = prepared.sample(), request.treatment.scale_y, int(request.seed)
    rows, dim = sample.x.shape
    whole = Batch.whole(sample, seed, scale_y)
    selection = select_features(request.features, dim, real_samples=whole.replicate(0).samples)
    vectors = selection.compute(whole)
    values, reasons = vectors.values[:, 0, 0], reasons_in_words(vectors, selection.names, 0)
    count = request.resamples + request.resamples % 2
    resampled = _resampled(whole, selection, halves(sample.x, count // 2, seed), count, progress)

    def on_larger(names: list[str]) -> np.ndarray:
        return _resampled(
            whole, selection.only(names), three_quarters(sample.x, count, seed), count, progress
        )

    errors = standard_errors(selection, values, resampled, on_larger)
    low, high = intervals(selection, values, errors, count)
    calibration = calibration_of(selection)
    allowed = tolerances(selection, calibration, values, dim)
    needed = rounded_up(rows_needed(rows, errors, allowed, calibration["rate"].to_numpy()), rows)
    cautions, about_xi = sample_cautions(prepared, spell), _entropy_caution(whole, selection)
    if any(caution.voids_error_bars for caution in cautions):
        needed = np.full(len(needed), np.nan)
    columns = {"value": values, "standard_error": errors, "low": low, "high": high, "note": ""}
    settled = pd.array(np.where(np.isnan(needed), None, needed <= rows), dtype="boolean")
    table = pd.DataFrame(columns | {"settled": settled, "rows_needed": needed}, index=calibration.index)

    notes, has_ties = [], any(len(np.unique(column)) < rows for column in (*sample.x.T, *sample.y))
    records = pd.concat([table, calibration], axis=1).to_dict("records")
    for index, (name, feature) in enumerate(selection.features.items()):
        warned = dict.fromkeys(caution.note for caution in cautions if caution.concerns(feature))
        on_units = _value_notes(feature, request.treatment, has_ties) if selection.is_built_in(name) else ()
        parts = [reasons[name]] if name in reasons else [*warned, *on_units]
        if about_xi and feature.divided_by_entropy and name not in reasons:
            parts.insert(0, "means nothing, as H(y) is negative or near 0")
        if len(resampled) and name not in reasons:
            parts.extend(_error_notes(records[index], resampled[:, index], allowed[index]))
        notes.append("; ".join(parts))
    texts = [caution.text for caution in cautions] + about_xi
    return Profile(table.assign(note=notes), prepared, resampled, texts)


def _resampled(
    whole: Batch, selection: Selection, resamples: Iterator[np.ndarray], count: int, progress: bool
) -> np.ndarray:
    seconds = count * sum(selection.cost(len(whole.sample.x) // 2, whole.dim, max(1, count))[:3])
    with Progress("Error bars", count, enabled=progress and seconds > _QUIET_SECONDS) as shown:
        return resampled_features(whole, selection, resamples, count, shown.advance)[:, 0]


def _entropy_caution(whole: Batch, selection: Selection) -> list[str]:
    if not any(feature.divided_by_entropy for feature in selection.features.values()):
        return []
    entropy = select_features(ENTROPY).compute(whole).values.item()
    if not entropy < _LOW_ENTROPY:
        return []
    return [
        f"H(y) is {entropy:.2g}, which is {'negative' if entropy < 0 else 'near 0'}. The ξ features divide "
        "by it, so they mean nothing here. Give y in a smaller unit: a factor of 1,000 adds 6.9 to H(y)."
    ]


def _value_notes(feature: Feature, treatment: Treatment, has_ties: bool) -> Iterator[str]:
    scaled_y = treatment.scale_y != "none" and not feature.takes_raw_y
    scaled = {"x": treatment.scale_x != "none", "y": scaled_y}
    changed_by = feature.units_with_ties * has_ties + feature.units
    if units := [unit.replace("x", "X") for unit in changed_by if not scaled[unit]]:
        yield f"depends on the units of {' and '.join(units)}"


def _error_notes(row: dict[Any, Any], resampled: np.ndarray, tolerance: float) -> Iterator[str]:
    error = row["standard_error"]
    if np.isnan(error):
        cause = "subsamples often give no value" if np.isfinite(row["value"]) else "the value is infinite"
        yield f"no error bar, as {cause}"
        return
    if np.isnan(row["coverage"]):
        yield "error bar not checked against fresh samples"
    elif not row["holds"]:
        yield (
            f"error bar is unreliable: in tests it was {row['ratio']:.2f} times the true spread and "
            f"covered {row['coverage']:.0%}"
        )
    middle = np.median(resampled)
    if abs(middle - row["value"]) > max(_DRIFT * error, tolerance):
        yield f"moves with the sample size: {middle:.3g} on half the rows"
    if np.isinf(row["rows_needed"]):
        yield "more rows will hardly settle it"
