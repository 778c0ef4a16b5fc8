"""Features that depend on units, computed where units are gone: X on the unit box, and y standardised."""

from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache
from math import inf

import numpy as np

from elahpc.features.batch import Batch
from elahpc.features.families.best_rows import BestRows
from elahpc.features.families.disp import Disp
from elahpc.features.families.ic import Ic
from elahpc.features.families.information import ENTROPY, Information
from elahpc.features.families.nbc import Nbc
from elahpc.features.families.regression import Regression
from elahpc.features.family import Cost, Family, Feature, Outcome, ReplicateFamily, outcome
from elahpc.features.mixed_variables import scaled_to_unit
from elahpc.features.sample import Replicate
from elahpc.features.selection import Selection
from elahpc.features.shared import PAIRWISE_LIMIT

_GRAIN = 2.0**-36
_TAKEN: tuple[tuple[Family, tuple[str, ...]], ...] = (
    (BestRows(), ("fdc", "dispersion_01")),
    (Regression(), ("beta_min", "beta_max", "cn")),
    (Information(), (ENTROPY, "xi_1", "xi_2", "xi_d")),
    (Disp(), ("disp.ratio_mean_05", "disp.ratio_mean_10", "disp.ratio_mean_25")),
    (Ic(), ("ic.",)),
    (Nbc(), ("nbc.",)),
)
_ORIGINALS = {
    f"scaled.{feature.name.replace('xi_', 'mi_')}": (family, feature)
    for family, starts in _TAKEN
    for feature in family.features()
    if feature.name.startswith(starts)
}


@lru_cache(maxsize=64)
def _selection(names: tuple[str, ...]) -> Selection:
    """The originals of these features, and the entropy if one of them is divided by it."""
    wanted = [_ORIGINALS[name] for name in names]
    if any(feature.divided_by_entropy for _, feature in wanted):
        wanted.append(_ORIGINALS[f"scaled.{ENTROPY}"])
    families = {feature.name: family for family, feature in wanted}
    return Selection(tuple(families), tuple(families.values()))


def _rounded(unit: np.ndarray) -> np.ndarray:
    """Without the last digits, which differ between units and would decide ties between distances.

    Values on a grid stay evenly spaced.
    """
    levels = np.unique(np.round(unit / _GRAIN))
    if len(levels) > 2 and (least := np.diff(levels).min()) > _GRAIN**-0.5:
        step = np.ptp(levels) / np.round(np.ptp(levels) / least)
        places = np.round((unit / _GRAIN - levels[0]) / step)
        if np.abs(levels[0] + places * step - unit / _GRAIN).max() < 2:
            return (levels[0] + places * np.round(step)) * _GRAIN
    return np.round(unit / _GRAIN) * _GRAIN


def _feature(name: str, original: Feature) -> Feature:
    definition = f"{original.name} of X on the unit box and y standardised"
    if original.divided_by_entropy:
        definition = f"Mutual information in nats: H(y) times {definition}"
    return Feature(
        name,
        definition,
        range=(-inf, inf) if original.divided_by_entropy else original.range,
        noise=original.noise,
        uses_size_of_y=original.uses_size_of_y,
        from_coefficients=original.from_coefficients,
        follows_neighbours=original.follows_neighbours,
        sets=("unitless",),
    )


class Scaled(ReplicateFamily):
    name = "scaled"
    limits = f"As for the features that it repeats. {PAIRWISE_LIMIT}"

    def features(self) -> list[Feature]:
        return [_feature(name, original) for name, (_, original) in _ORIGINALS.items()]

    def compute(self, replicate: Replicate, names: Collection[str]) -> dict[str, Outcome]:
        rows = np.flatnonzero(replicate.counts)
        sample, counts = replicate.sample.of_rows(rows), replicate.counts[rows]
        y = np.ascontiguousarray(scaled_to_unit(sample.y.T).T)
        deviations = y.repeat(counts, axis=1).std(axis=1, keepdims=True)
        scaled = replace(
            sample,
            x=np.column_stack([_rounded(column) for column in sample.unit_x.T]),
            y=y / np.where(deviations > 0, deviations, 1.0),
            bounds=np.full(sample.bounds.shape, (0.0, 1.0)),
            unit=None,
        )
        selection = _selection(tuple(names))
        values, reasons, _ = selection.compute(
            Batch(scaled, counts[None].astype(np.uint8), (replicate.number,), replicate.seed)
        )
        place, results = selection.names.index, {}
        for name in names:
            original = _ORIGINALS[name][1]
            found, why = values[place(original.name), :, 0], reasons[place(original.name), :, 0]
            if original.divided_by_entropy:
                found = found * values[place(ENTROPY), :, 0]
            results[name] = outcome(found, (why > 0, why))
        return results

    def cost(self, rows: int, dim: int, names: Collection[str], together: int) -> Cost:
        per_y, per_box, per_design, memory = _selection(tuple(names)).cost(rows, dim)
        return Cost(per_y + 2e-8 * rows, per_box + per_design + 2e-4, memory=memory + 24 * rows * dim)
