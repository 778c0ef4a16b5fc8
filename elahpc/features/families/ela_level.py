"""Level sets: how well three classifiers tell the rows under a quantile of y from the rest."""

from collections.abc import Collection
from itertools import combinations
from math import inf

import numpy as np

from elahpc.features.family import Cost, Feature, Outcome, ReplicateFamily, failed, lang2021_sets, outcome
from elahpc.features.reasons import Reason
from elahpc.features.sample import Replicate
from elahpc.features.shared import MAX_PAIRWISE_ROWS, neighbour_seconds, neighbours, ranked
from elahpc.kernels.classifiers import discriminants, mixture, prototypes
from elahpc.kernels.classifiers.discriminants import Folds
from elahpc.kernels.order_statistics import quantile

_FOLDS = 10
MAX_DIM = 500
_PERCENTS = (10, 25, 50)
_CLASSIFIERS = {"lda": "linear", "qda": "quadratic", "mda": "mixture"}
_NOT_SELECTED = ("mmce_qda_10", "qda_mda_10", "mmce_qda_25", "mmce_mda_25", "lda_mda_25", "mmce_mda_50")


def _wanted(names: Collection[str]) -> dict[int, list[str]]:
    """The classifiers needed at each percentage."""
    parts = {
        percent: " ".join(name for name in names if name.endswith(str(percent))) for percent in _PERCENTS
    }
    return {percent: [c for c in _CLASSIFIERS if c in text] for percent, text in parts.items() if text}


def _folds(replicate: Replicate, points: np.ndarray) -> Folds:
    return discriminants.make_folds(points, replicate.random("folds").permutation(len(points)), _FOLDS)


def _training_rows(replicate: Replicate, points: np.ndarray) -> prototypes.TrainingRows:
    random = replicate.random("lessons")  # the name seeds the stream, so stored values depend on it
    return prototypes.draw_training_rows(replicate.shared_between_cubes(_folds), random)


def _mda_margins(
    replicate: Replicate, folds: Folds, low: np.ndarray, totals: np.ndarray, percent: int
) -> np.ndarray:
    classes, shares = mixture.tile_classes(folds, low), totals[..., 0] / folds.training[:, :1, 0]
    training, near = (
        replicate.shared_between_cubes(_training_rows),
        replicate.shared_between_cubes(neighbours).rows,
    )
    random = replicate.random(f"prototypes {percent}")
    start = prototypes.best_prototypes(folds, training, classes, low, shares, near, random)
    scores = mixture.fit_mixture(
        classes, mixture.assign(classes, *start, totals), folds.training, folds.floors
    )
    return mixture.share_of_low(scores, folds.z) - 0.5


def _error(
    replicate: Replicate, low: np.ndarray, moments: np.ndarray, classifier: str, percent: int
) -> tuple[float, Reason]:
    folds, counts = replicate.shared_between_cubes(_folds), moments[:, :, 0, 0]
    least = replicate.dim + 1 if classifier == "qda" else 1
    if not low.any():
        return np.nan, Reason.TIED_Y
    if counts.min() < least or counts.sum(axis=1).min() < replicate.dim + 2:
        return np.nan, Reason.TOO_FEW_ROWS
    if classifier == "lda":
        margins = discriminants.lda_margins(folds, moments)
    elif classifier == "qda":
        margins = discriminants.qda_margins(folds, moments)
    elif replicate.size <= MAX_PAIRWISE_ROWS:
        margins = _mda_margins(replicate, folds, low, moments[:, :, 0], percent)
    else:
        return np.nan, Reason.TOO_MANY_ROWS
    rate = discriminants.error_rate(folds, low, margins)
    return rate, Reason.SINGULAR if np.isnan(rate) else Reason.NONE


def _errors(
    replicate: Replicate, problem: int, percent: int, classifiers: list[str]
) -> list[tuple[float, Reason]]:
    low = replicate.y[problem] < quantile(ranked(replicate, problem)[1], percent / 100)
    moments = discriminants.class_moments(replicate.shared_between_cubes(_folds), low)
    return [_error(replicate, low, moments, classifier, percent) for classifier in classifiers]


def _ratio(above: Outcome, below: Outcome) -> Outcome:
    with np.errstate(divide="ignore", invalid="ignore"):
        values = above.values / below.values
    inherited = [(part.reasons > 0, part.reasons) for part in (above, below)]
    return outcome(values, *inherited, (np.isnan(values), Reason.NO_ERRORS))


def _feature(name: str, definition: str) -> Feature:
    differences = (
        "Random, as in flacco, but from elahpc's seed: the folds are not stratified. pflacco stratifies them "
        "and does not shuffle, and has no mixture discriminant analysis of its own. A covariance that is "
        "singular relative to the spread of X gives NaN; flacco fails on any standard deviation under 1e-4. "
        "A ratio is inf when only its divisor is 0, as in flacco."
    )
    return Feature(
        f"ela_level.{name}",
        definition,
        range=(0, 1 if name.startswith("mmce") else inf),
        noise="pairs",
        sets=lang2021_sets(selected=name not in _NOT_SELECTED),
        pflacco="" if "mda" in name else f"ela_level.{name}",
        differences=differences,
        mixes_units="mda" in name,
        uses_size_of_y=False,
    )


def _features(percent: int) -> list[Feature]:
    errors = [
        _feature(
            f"mmce_{classifier}_{percent}",
            f"Error rate of {kind} discriminant analysis in 10-fold cross-validation, "
            f"on whether y is under its {percent} % quantile",
        )
        for classifier, kind in _CLASSIFIERS.items()
    ]
    return errors + [
        _feature(f"{above}_{below}_{percent}", f"mmce_{above}_{percent} over mmce_{below}_{percent}")
        for above, below in combinations(_CLASSIFIERS, 2)
    ]


class ElaLevel(ReplicateFamily):
    name = "ela_level"
    limits = (
        f"It stops at {MAX_DIM} variables, and the mixture classifier at {MAX_PAIRWISE_ROWS:,} rows. The "
        "time of that classifier grows with the square of the rows."
    )

    def features(self) -> list[Feature]:
        return [feature for percent in _PERCENTS for feature in _features(percent)]

    def compute(self, replicate: Replicate, names: Collection[str]) -> dict[str, Outcome]:
        if replicate.size < _FOLDS or replicate.dim > MAX_DIM:
            return failed(
                replicate, names, Reason.TOO_FEW_ROWS if replicate.size < _FOLDS else Reason.MODEL_TOO_LARGE
            )
        results: dict[str, Outcome] = {}
        constant = (replicate.constant_y, Reason.CONSTANT_Y)
        for percent, classifiers in _wanted(names).items():
            by_problem = [
                _errors(replicate, problem, percent, classifiers) for problem in range(replicate.problems)
            ]
            rates, reasons = np.array(by_problem).T
            errors = {
                classifier: outcome(rate, constant, (reason > 0, reason))
                for classifier, rate, reason in zip(classifiers, rates, reasons, strict=True)
            }
            results |= {
                f"ela_level.mmce_{classifier}_{percent}": found for classifier, found in errors.items()
            }
            for above, below in combinations(classifiers, 2):
                results[f"ela_level.{above}_{below}_{percent}"] = _ratio(errors[above], errors[below])
        return results

    def cost(self, rows: int, dim: int, names: Collection[str]) -> Cost:
        wanted, terms = _wanted(names), min(dim, MAX_DIM) + 1
        mixtures = sum("mda" in classifiers for classifiers in wanted.values())
        simple = 4e-4 + rows * terms * (6e-9 + 1.5e-10 * terms) + 2e-8 * terms**3
        mixed = 2e-3 + 1.2e-4 * terms + rows * (2.5e-7 + 5e-8 * terms) + 3e-8 * terms**3
        return Cost(
            per_y=len(wanted) * simple + mixtures * mixed,
            per_box=5e-4,
            per_design=simple
            + 3e-8 * rows * terms
            + bool(mixtures) * (neighbour_seconds(rows, dim) + 5e-4 * terms),
            memory=1000 * terms**2 + 40 * rows * terms + bool(mixtures) * (5e5 * terms + 700 * rows),
        )
