"""Which features of two samples differ by more than their noise."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr

from elahpc.errors import InputError, unknown
from elahpc.features.catalogue import unitless_features
from elahpc.features.mixed_variables import scaled_to_unit
from elahpc.features.requests import FeatureRequest
from elahpc.features.user_input.user_sample import UserSample
from elahpc.problems.outputs import TOLERANCE
from elahpc.profiling.calibration import calibration_of
from elahpc.profiling.cautions import Spelling, as_keyword, warn_of
from elahpc.profiling.design_kinds import design_difference
from elahpc.profiling.error_bars import RESAMPLES
from elahpc.profiling.preparation import Prepared, Treatment, prepare
from elahpc.profiling.summary import Profile, Request, examine
from elahpc.sampling.seeds import stream

LEVEL = 0.05
SIDES = ("first", "second")

_MOST_PARTS = 4
_FREEDOM = 16  # of Student's distribution; the error bars are themselves uncertain
_BOX = 4  # over the rows: the share by which a coefficient moves with where the rows happen to end
_ROUNDING = 1e-9  # the least standard error, as a share of the values and of 1


@dataclass(frozen=True, eq=False)
class Comparison:
    table: pd.DataFrame
    rows: int
    """The size at which the samples were compared."""
    own_cautions: list[list[str]]
    """For each sample."""
    cautions: list[str]

    @property
    def verdict(self) -> str:
        differs, size = self.table["differs"].dropna(), f"at {self.rows:,} rows"
        if not len(differs):
            return "Whether the samples differ is unknown, as no feature has an error bar that holds."
        if differs.any():
            return f"The samples differ in {differs.sum():,} of {len(differs):,} features {size}."
        return (
            f"None of {len(differs):,} features differs beyond its noise {size}. That does not show that the "
            "problems are the same: a shifted or mirrored problem has much the same features."
        )


def compare(
    first: Any,
    second: Any,
    features: FeatureRequest | Iterable[FeatureRequest] | None = None,
    bounds: Any = None,
    *,
    variables: Mapping[str, Any] | None = None,
    tolerance: float = TOLERANCE,
    maximize: bool | Iterable[str | bool] = False,
    penalty: float | None = None,
    merge_repeats: bool = False,
    thin: bool = False,
    resamples: int = RESAMPLES,
    seed: int = 1,
) -> pd.DataFrame:
    """Which features of two samples differ by more than their noise.

    Each X is mapped to the unit box and each y is standardised. The larger sample is cut into random parts of
    the smaller one's size. A warning says if the designs differ in kind, which moves features too.

    Parameters
    ----------
    first, second
        Each a pair (X, y), with the same number of variables. Or a dict of `profile`'s arguments `X`, `y`,
        `objectives`, `constraints` and `equalities`, which may also have that sample's own `bounds`,
        `variables`, `tolerance`, `maximize`, `penalty`, `merge_repeats` and `thin`.
    features
        As in `profile`. The default is "unitless", with `mo` and `con` where both samples have what they
        describe.
    bounds, variables, tolerance, maximize, penalty, merge_repeats, thin, resamples, seed
        As in `profile`, for both samples.

    Returns
    -------
    DataFrame
        By feature: its value in the `first` and the `second` sample; the `difference`, second less first, and
        its `standard_error`; the `pvalue`, corrected for the number of features by Holm's method; whether it
        `differs`, at 5 %; and a `note`. The last two are empty and say why where an error bar does not hold.
        `attrs` has the `verdict` in words, the `rows` at which they were compared, and the `warnings`.

    Examples
    --------
    >>> import elahpc
    >>> X = elahpc.design({"a": (-5, 5), "b": (-5, 5)}, 200)[["a", "b"]]
    >>> found = elahpc.compare((X, X["a"] + X["b"]), (X, X["a"] ** 2 + X["b"] ** 2))
    >>> print(found.at["r2_l", "differs"], found.at["r2_q", "differs"])
    True False
    """
    request = Request(resamples=resamples, seed=seed)
    data: dict[str, Any] = {"X": None, "y": None, "variables": variables, "tolerance": tolerance}
    data |= dict.fromkeys(("objectives", "constraints", "equalities"))
    steps: dict[str, Any] = {"maximize": maximize, "bounds": bounds, "penalty": penalty}
    steps |= {"merge_repeats": merge_repeats, "thin": thin}
    samples = []
    for side, sample in zip(SIDES, (first, second), strict=True):
        try:
            own = data | steps | _as_arguments(sample, [*data, *steps])
            given = UserSample.of(**{key: own[key] for key in data})
            samples.append(prepare(given, Treatment(**{key: own[key] for key in steps}), int(seed)))
        except InputError as error:
            raise InputError(f"the {side} sample: {error}") from None
    found, said = compared(samples, features, request), list[str]()
    for side, prepared, cautions in zip(SIDES, samples, found.own_cautions, strict=True):
        warn_of(prepared, cautions, f"the {side} sample: ")
        said += [f"the {side} sample: {caution}" for caution in cautions]
    for caution in found.cautions:
        warnings.warn(caution, stacklevel=2)
    found.table.attrs = {"verdict": found.verdict, "rows": found.rows, "warnings": said + found.cautions}
    return found.table


def _as_arguments(sample: Any, known: list[str]) -> dict[str, Any]:
    if isinstance(sample, tuple | list) and len(sample) == 2:
        return dict(zip(("X", "y"), sample, strict=True))
    if not isinstance(sample, Mapping) or "X" not in sample:
        raise InputError("needs a pair (X, y), or a dict with X and further arguments")
    if strays := [key for key in sample if key not in known]:
        raise unknown("argument", strays[0], known)
    return dict(sample)


def compared(
    samples: Sequence[Prepared],
    features: FeatureRequest | Iterable[FeatureRequest] | None,
    request: Request,
    spell: Spelling = as_keyword,
) -> Comparison:
    """Of two samples. The `request` gives the resamples and the seed."""
    first, second = (sample.given for sample in samples)
    if not request.resamples:
        raise InputError("a comparison needs error bars, so resamples cannot be 0")
    if len(first.names) != len(second.names):
        raise InputError(
            f"the samples have {len(first.names)} and {len(second.names)} variables, and features change "
            "with that number alone"
        )
    if set(first.objectives) != set(second.objectives):
        named = [", ".join(given.objectives) or "y alone" for given in (first, second)]
        raise InputError(f"the samples need the same objectives, but have {named[0]}; and {named[1]}")
    if features is None:
        features = unitless_features(bool(first.objectives), bool(first.constraints and second.constraints))
    elif isinstance(features, Iterator):
        features = list(features)
    request, rows = replace(request, features=features), min(len(first.x), len(second.x))
    parts = [_parts(sample, rows, int(request.seed)) for sample in samples]
    profiles = [[examine(part, request, spell, progress=True) for part in own] for own in parts]
    cautions = []
    if difference := design_difference(list(samples), [own[0] for own in parts]):
        cautions.append(
            f"The designs differ in kind: {difference}. Features may differ for that reason alone, above all "
            "those of neighbours (nbc, ic and the mutual informations)."
        )
    return Comparison(_tested(*map(_pooled, profiles)), rows, [own[0].cautions for own in profiles], cautions)


def _parts(prepared: Prepared, size: int, seed: int) -> list[Prepared]:
    """Random parts that share no row, with X on the unit box and y standardised."""
    given, treatment = prepared.given, replace(prepared.treatment, scale_x="minmax")
    order = stream(seed, "parts", len(given.names), len(given.x), 0).permutation(len(given.x))
    parts = []
    for rows in order[: size * min(_MOST_PARTS, len(order) // size)].reshape(-1, size):
        part = given.take(rows)
        part = replace(part, results=np.column_stack([_standardised(y) for y in part.results.T]))
        parts.append(replace(prepared, given=part, treatment=treatment, positions=prepared.positions[rows]))
    return parts


def _standardised(y: np.ndarray) -> np.ndarray:
    """To a deviation of 100, at which H(y) is well above 0, as the ξ need."""
    if not (known := np.isfinite(y)).any():
        return y
    y, unit = y.copy(), scaled_to_unit(y[known, None])[:, 0]
    y[known] = 100 * (unit - unit.mean()) / (unit.std() or 1.0)
    return y


def _pooled(profiles: list[Profile]) -> pd.DataFrame:
    """The mean over the parts of one sample, with an error that is widened where it proved too narrow."""
    tables, first = [profile.table for profile in profiles], profiles[0]
    ratios = calibration_of(first.selection, first.prepared.given.is_mixed)["ratio"].fillna(1).clip(upper=1)
    errors = np.sqrt(sum(table["standard_error"] ** 2 for table in tables)) / len(tables) / ratios
    values = pd.concat([table["value"] for table in tables], axis=1).mean(axis=1, skipna=False)
    moves = np.array([feature.from_coefficients for feature in first.selection.features.values()])
    errors = np.hypot(errors, moves * values * _BOX / len(first.prepared.positions))
    voided = {name: reason for profile in profiles for name, reason in profile.voided.items()}
    notes = pd.Series([voided.get(name, "") for name in values.index], values.index)
    return pd.DataFrame({"value": values, "error": errors.mask(values.index.isin(voided)), "note": notes})


def _tested(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    first, second = first.align(second, join="inner", axis=0)
    difference, error = second["value"] - first["value"], np.hypot(first["error"], second["error"])
    least = _ROUNDING * np.maximum(1, first["value"].abs())
    pvalues = pd.Series(2 * stdtr(_FREEDOM, -difference.abs() / np.maximum(error, least)), first.index)
    ordered = pvalues.dropna().sort_values(kind="stable")
    corrected = (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1).reindex(first.index)
    table = pd.DataFrame({"first": first["value"], "second": second["value"], "difference": difference})
    return table.assign(
        standard_error=error,
        pvalue=corrected,
        differs=(corrected <= LEVEL).astype("boolean").mask(corrected.isna()),
        note=first["note"].where(first["note"] != "", second["note"]),
    )
