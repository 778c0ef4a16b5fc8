"""The BBOB functions that a sample resembles, when they are evaluated on its own design."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from elahpc.features.batch import Batch
from elahpc.features.catalogue import FEATURES
from elahpc.features.families.information import ENTROPY
from elahpc.features.requests import select_features
from elahpc.features.sample import Sample
from elahpc.problems.catalogue import members, problem
from elahpc.sampling.seeds import stream

INSTANCES = 15
DIMS = range(2, 41)
FEWEST_ROWS, MOST_ROWS = 30, 2_000
LISTED = 3

_SIGNATURE = select_features([name for name, feature in FEATURES.items() if feature.in_signature])
_SHRINKAGE = 0.1
_NEAR = 0.99

_TITLES = (
    "Sphere; Separable ellipsoid; Separable Rastrigin; Büche-Rastrigin; Linear slope; Attractive sector; "
    "Step ellipsoid; Rosenbrock; Rotated Rosenbrock; Rotated ellipsoid; Discus; Bent cigar; Sharp ridge; "
    "Different powers; Rotated Rastrigin; Weierstrass; Schaffer F7; Ill-conditioned Schaffer F7; "
    "Griewank-Rosenbrock; Schwefel; Gallagher, 101 peaks; Gallagher, 21 peaks; Katsuura; Lunacek bi-Rastrigin"
)
FUNCTIONS = dict(zip((label for label, _ in members("bbob")), _TITLES.split("; "), strict=True))


def _signatures(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(problems, traits): scale-free features of y, and of its logarithm, which stresses the best rows.

    y is standardised, so that its entropy is free of units, and each ξ times H(y) is a mutual information.
    """
    z = y / 2 - y.min(axis=1, keepdims=True) / 2  # halved, so that no difference overflows
    z /= z.max(axis=1, keepdims=True)
    z /= z.std(axis=1, keepdims=True)
    offsets = np.nanquantile(np.where(z > 0, z, np.nan), 0.05, axis=1, keepdims=True)
    sample = Sample(x, np.vstack([z, np.log(z + offsets)]), np.full((x.shape[1], 2), (-5.0, 5.0)))
    values = _SIGNATURE.compute(replace(Batch.whole(sample), in_a_hurry=True)).values[..., 0]
    divided = [feature.divided_by_entropy for feature in _SIGNATURE.features.values()]
    values[divided] *= values[_SIGNATURE.names.index(ENTROPY)]
    return np.hstack(np.split(values.T, 2))


def _ranks(signatures: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """Each trait as its position among `ordered`, from 0 to 1. NaN, as when a model cannot apply, is last."""
    indices = [
        np.searchsorted(known, trait, "left") + np.searchsorted(known, trait, "right")
        for known, trait in zip(ordered.T, signatures.T, strict=True)
    ]
    return np.transpose(indices) / (2 * len(ordered))


@dataclass(frozen=True, eq=False)
class Benchmarks:
    """15 instances of each function on one design, in a space where instances scatter alike every way."""

    x: np.ndarray
    ordered: np.ndarray
    whitening: np.ndarray
    centres: np.ndarray
    limit: float
    """99 % of the instances are within this distance of their own function's centre, and half within 1."""

    @classmethod
    def on(cls, unit: np.ndarray) -> Self:
        x, pairs = 10 * unit - 5, members("bbob", instances=range(1, INSTANCES + 1))
        y = np.array([problem(label, x.shape[1], instance)(x) for label, instance in pairs])
        signatures = _signatures(x, y)
        ordered = np.sort(signatures, axis=0)
        ranks = _ranks(signatures, ordered).reshape(len(FUNCTIONS), INSTANCES, -1)
        centres = ranks.mean(axis=1)
        # From the centre of the other instances, as a new one would be.
        scatter = (ranks - centres[:, None]).reshape(len(pairs), -1) * INSTANCES / (INSTANCES - 1)
        covariance = scatter.T @ scatter / len(pairs)
        steadied = (1 - _SHRINKAGE) * covariance + np.diag(_SHRINKAGE * np.diag(covariance) + 1e-4)
        whitening = np.linalg.inv(np.linalg.cholesky(steadied)).T
        typical, limit = np.quantile(np.linalg.norm(scatter @ whitening, axis=1), [0.5, _NEAR])
        return cls(x, ordered, whitening / typical, centres, limit / typical)

    def distances(self, y: np.ndarray) -> np.ndarray:
        """(problems, functions), for y of shape (problems, rows)."""
        ranks = _ranks(_signatures(self.x, y), self.ordered)
        return np.linalg.norm((ranks[:, None] - self.centres) @ self.whitening, axis=2)


class Resemblance(NamedTuple):
    verdict: str
    table: pd.DataFrame
    """function, name, distance and near, from the nearest on. It is empty if nothing could be compared."""
    limit: float = np.nan


def no_comparison(why: str) -> Resemblance:
    empty = pd.DataFrame(columns=["function", "name", "distance", "near"])
    return Resemblance(f"No comparison with the BBOB functions: {why}.", empty)


def resemblance(unit: np.ndarray, y: np.ndarray) -> Resemblance:
    """Compare a sample whose X lies in the unit cube, and whose y is to be minimised."""
    unit = unit[:, (unit != unit[:1]).any(axis=0)]
    if len(y) > MOST_ROWS:
        rows = np.sort(stream(0, "nearest", unit.shape[1], len(y), 0).permutation(len(y))[:MOST_ROWS])
        unit, y = unit[rows], y[rows]
    if unit.shape[1] not in DIMS or len(np.unique(unit, axis=0)) < FEWEST_ROWS or y.min() == y.max():
        return no_comparison(
            f"it needs {DIMS[0]} to {DIMS[-1]} variables, {FEWEST_ROWS} distinct rows and a y that varies"
        )
    benchmarks = Benchmarks.on(np.ascontiguousarray(unit))
    distances = benchmarks.distances(y[None])[0]
    table = pd.DataFrame({"function": list(FUNCTIONS), "name": FUNCTIONS.values(), "distance": distances})
    table = table.assign(near=distances <= benchmarks.limit).sort_values("distance", ignore_index=True)
    shown = table[table["near"]].head(LISTED) if table["near"].any() else table.head(1)
    listed = "; ".join(f"{row.function} ({row.name}) at {row.distance:.2f}" for row in shown.itertuples())
    lead = "Nearest BBOB functions:" if table["near"].any() else "No BBOB function is near. The least far is"
    scale = (
        "A distance of 1 is typical between an instance and its own function; "
        f"over {benchmarks.limit:.2f} means unlike."
    )
    return Resemblance(f"{lead} {listed}. {scale}", table, benchmarks.limit)
