"""The notes on a single feature: its units, and what is known of its error bar."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from elahpc.features.batch import Batch
from elahpc.features.families.information import ENTROPY, Information
from elahpc.features.family import RANK, VIOLATION, Feature
from elahpc.features.selection import Selection
from elahpc.profiling.preparation import Prepared

MEANINGLESS = "means nothing, as H(y) is negative or near 0"

_LOW_ENTROPY = 0.5
_DRIFT = 2


def low_entropies(whole: Batch, selection: Selection) -> dict[str, float]:
    """H(y), for each feature that is divided by it where it is negative or near 0."""
    divided = [name for name, feature in selection.features.items() if feature.divided_by_entropy]
    if not divided or whole.sample.has_discrete:
        return {}
    families = tuple(dict.fromkeys(Information(of=selection.family_of[name].of) for name in divided))
    entropies = Selection(
        tuple(ENTROPY + family.ending for family in families), families, selection.objectives
    )
    found = dict(zip((family.of for family in families), entropies.compute(whole).values.flat, strict=True))
    return {name: found[of] for name in divided if found[of := selection.family_of[name].of] < _LOW_ENTROPY}


def entropy_warnings(low: dict[str, float], selection: Selection) -> Iterator[str]:
    for of, entropy in {selection.family_of[name].of: entropy for name, entropy in low.items()}.items():
        y, level = of or "y", "negative" if entropy < 0 else "near 0"
        remedy = f"Give {y} in a smaller unit: a factor of 1,000 adds 6.9 to H({y}). Or use"
        yield (
            f"H({y}) is {entropy:.2g}, which is {level}. The ξ features divide by it, so they mean nothing "
            f"here. {'Use' if of in (RANK, VIOLATION) else remedy} the set unitless, which has them in a "
            "form that needs no unit."
        )


def value_notes(feature: Feature, of: str, prepared: Prepared, has_ties: bool) -> Iterator[str]:
    if feature.design_only:
        yield "describes only the design"
    scaled_y = of in (RANK, VIOLATION) or (prepared.treatment.scale_y != "none" and not feature.takes_raw_y)
    scaled = {"x": prepared.is_scaled, "y": scaled_y}
    changed_by = feature.units_with_ties * has_ties + feature.units
    if units := [unit.replace("x", "X") for unit in changed_by if not scaled[unit]]:
        yield f"depends on the units of {' and '.join(units)}"


def error_notes(row: dict[Any, Any], resampled: np.ndarray, tolerance: float) -> Iterator[str]:
    """`row` has the feature's line of the profile, and its calibration."""
    error = row["standard_error"]
    if np.isnan(error):
        cause = "subsamples often give no value" if np.isfinite(row["value"]) else "the value is infinite"
        if np.isfinite(resampled).all() and np.isfinite(row["value"]):
            cause = "all halves agree, though a fresh sample may not"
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
