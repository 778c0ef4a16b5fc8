"""Learning vector quantisation, which gives mixture discriminant analysis its subclasses.

Each fold gets five tries. A try is a chain of small dependent steps, so sixteen tries run side by side, one
in each lane. They only choose a start, for which single precision is ample.
"""

from typing import NamedTuple

import numpy as np

from elahpc.kernels.classifiers.discriminants import Folds
from elahpc.kernels.jit import kernel
from elahpc.kernels.simd import lanes
from elahpc.kernels.simd.count_vectors import pointer
from elahpc.kernels.simd.lanes import LANES, load, store, where

SLOTS = 6
TRIES = 5
_VOTERS = 5
_FAST_STEPS, _FINE_STEPS = 40, 100  # for each prototype
_FAR = 1e30


class TrainingRows(NamedTuple):
    """The training rows that each try is shown. They serve every y."""

    rows: np.ndarray
    """(groups of tries, steps, LANES)"""
    x: np.ndarray
    """(groups of tries, steps, dim, LANES)"""


@kernel(_nrt=False)
def _show(
    points: np.ndarray, pool: np.ndarray, drawn: np.ndarray, first: int, training: TrainingRows
) -> None:
    """Fills in the tries from `first` on, which are shown the rows `pool[drawn]` (tries, steps)."""
    dim = points.shape[1]
    for attempt in range(len(drawn)):
        group, lane = divmod(first + attempt, LANES)
        rows, x = pointer(training.rows, group, 0, lane), pointer(training.x, group, 0, 0, lane)
        for step in range(drawn.shape[1]):
            rows[step * LANES] = row = pool[pointer(drawn, attempt)[step]]
            for axis in range(dim):
                x[(step * dim + axis) * LANES] = pointer(points, row)[axis]


def draw_training_rows(folds: Folds, random: np.random.Generator) -> TrainingRows:
    steps, count = SLOTS * (_FAST_STEPS + _FINE_STEPS), len(folds.members)
    groups, points = -(-count * TRIES // LANES), folds.points[:, 1:].astype(np.float32)
    x = lanes.aligned((groups, steps, points.shape[1], LANES), None, np.float32)
    x[-1] = 0  # for the lanes without a try
    training = TrainingRows(np.zeros((groups, steps, LANES), dtype=np.uint32), x)
    for fold in range(count):
        pool = (folds.fold_of != fold).nonzero()[0]
        _show(
            points,
            pool,
            random.integers(len(pool), size=(TRIES, steps), dtype=np.uint32),
            fold * TRIES,
            training,
        )
    return training


@kernel(_nrt=False)
def _add_starts(
    pool: np.ndarray,
    wanted: np.ndarray,
    low: np.ndarray,
    fold_of: np.ndarray,
    near: np.ndarray,
    uniform: np.ndarray,
    starts: np.ndarray,
) -> int:
    """Add to each row of `starts` up to `wanted[fold]` rows of the class `pool`, each among its own kind.

    The pool is shuffled only as far as it is read, and only those rows' neighbours are looked at. Returns how
    many of the random numbers in `uniform` it took: all of them if they were too few.
    """
    taken = 0
    for attempt in range(len(wanted) * TRIES):
        fold, slot = attempt // TRIES, 0
        while slot < SLOTS and starts[attempt, slot] >= 0:
            slot += 1
        end = min(SLOTS, slot + wanted[fold])
        for position in range(len(pool)):
            if slot == end or taken == len(uniform):
                break
            other, taken = position + int(uniform[taken] * (len(pool) - position)), taken + 1
            row = pool[other]
            pool[other], pool[position] = pool[position], row
            votes = agreeing = 0
            for index in range(near.shape[1]):
                if fold_of[near[row, index]] != fold:
                    votes, agreeing = votes + 1, agreeing + (low[near[row, index]] == low[row])
                    if votes == _VOTERS:
                        break
            if fold_of[row] != fold and 2 * agreeing > votes:
                starts[attempt, slot], slot = row, slot + 1
    return taken


@kernel(_nrt=False)
def _train(
    centres: np.ndarray,
    kinds: np.ndarray,
    x: np.ndarray,
    rows: np.ndarray,
    signs: np.ndarray,
    rates: np.ndarray,
) -> None:
    """OLVQ1, then LVQ3, on `centres` (SLOTS, dim, LANES). Classes are ±1; an empty slot has the kind 0."""
    zero = lanes.full(np.float32(0))
    sizes = zero
    for slot in range(SLOTS):
        sizes = sizes + load(kinds, slot) * load(kinds, slot)
    for step in range(len(x)):
        first = second = zero + _FAR
        winner = runner_up = zero - 1
        kind = second_kind = zero
        for slot in range(SLOTS):
            own = load(kinds, slot)
            square = where(own == 0, _FAR, zero)
            for axis in range(x.shape[1]):
                gap = load(x, step, axis) - load(centres, slot, axis)
                square += gap * gap
            wins, is_second = square < first, square < second
            second = where(wins, first, where(is_second, square, second))
            runner_up = where(wins, winner, where(is_second, slot, runner_up))
            second_kind = where(wins, kind, where(is_second, own, second_kind))
            first, winner, kind = (
                where(wins, square, first),
                where(wins, slot, winner),
                where(wins, own, kind),
            )
        label = lanes.gather(signs, rows, step)
        pace = 0.03 * lanes.maximum(1 - (step - SLOTS * _FAST_STEPS) / (sizes * _FINE_STEPS), 0)
        contested = (kind * second_kind < 0) & (13 * first > 7 * second)
        pace = where(contested, pace, where((kind == label) & (second_kind == label), 0.1 * pace, 0))
        for slot in range(SLOTS):
            sign = load(kinds, slot) * label
            if step < SLOTS * _FAST_STEPS:
                moves, rate = (winner == slot) & (sizes * _FAST_STEPS > step), load(rates, slot)
                store(where(moves, lanes.minimum(rate / (1 + sign * rate), 0.3), rate), rates, slot)
            else:
                moves, rate = (winner == slot) | (runner_up == slot), pace
            pull = where(moves, sign * rate, 0)
            for axis in range(x.shape[1]):
                centre = load(centres, slot, axis)
                store(centre + pull * (load(x, step, axis) - centre), centres, slot, axis)


class Classes(NamedTuple):
    """The rows z in tiles, each of one class and one fold, filled up with zeros."""

    tiles: np.ndarray
    low: np.ndarray
    fold: np.ndarray


@kernel()
def _count_errors(classes: Classes, scores: np.ndarray, kinds: np.ndarray, errors: np.ndarray) -> None:
    """How many training rows of each try have their best score (tries, 1 + dim, SLOTS) in the wrong class."""
    tiles = classes.tiles
    for tile in range(len(tiles)):
        label = 1 if classes.low[tile] else -1
        for attempt in range(len(errors)):
            if attempt // TRIES == classes.fold[tile]:
                continue
            a = b = c = d = e = f = lanes.full(np.float32(0))
            for axis in range(tiles.shape[1]):
                z = load(tiles, tile, axis)
                a = a + z * scores[attempt, axis, 0]
                b = b + z * scores[attempt, axis, 1]
                c = c + z * scores[attempt, axis, 2]
                d = d + z * scores[attempt, axis, 3]
                e = e + z * scores[attempt, axis, 4]
                f = f + z * scores[attempt, axis, 5]
            best, kind = a, lanes.full(kinds[attempt, 0])
            best, kind = lanes.maximum(b, best), where(b > best, kinds[attempt, 1], kind)
            best, kind = lanes.maximum(c, best), where(c > best, kinds[attempt, 2], kind)
            best, kind = lanes.maximum(d, best), where(d > best, kinds[attempt, 3], kind)
            best, kind = lanes.maximum(e, best), where(e > best, kinds[attempt, 4], kind)
            kind = where(f > best, kinds[attempt, 5], kind)
            errors[attempt] += lanes.count(kind * load(tiles, tile, 0) == -label)


def draw_starts(
    folds: Folds, low: np.ndarray, shares: np.ndarray, near: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """(tries, SLOTS): the rows at which the prototypes start, or -1."""
    uniform = random.random(1024)
    while True:
        starts, taken = np.full((len(shares) * TRIES, SLOTS), -1), 0
        for kind, wanted in enumerate(np.rint(SLOTS * shares.T).astype(np.int64, order="C")):
            taken += _add_starts(
                (low == kind).nonzero()[0], wanted, low, folds.fold_of, near, uniform[taken:], starts
            )
        if taken < len(uniform):
            return starts
        uniform = np.append(uniform, random.random(3 * len(uniform)))


def train(
    folds: Folds, training: TrainingRows, low: np.ndarray, starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The prototypes (tries, SLOTS, dim) and their kinds: 1 for low, -1 for high, 0 for none."""
    signs, dim = np.where(low, np.float32(1), np.float32(-1)), training.x.shape[2]
    kinds = signs[starts] * (starts >= 0)
    centres = lanes.tiled(folds.points[starts, 1:].reshape(len(starts), -1), 0, np.float32)
    for group, tiled_kinds in enumerate(lanes.tiled(kinds, 0, np.float32)):
        shown, rates = (training.x[group], training.rows[group]), np.full((SLOTS, LANES), 0.3, np.float32)
        _train(centres[group].reshape(SLOTS, dim, LANES), tiled_kinds, *shown, signs, rates)
    return centres.mT.reshape(-1, SLOTS, dim)[: len(starts)].astype(np.float64), kinds


def best_prototypes(
    folds: Folds,
    training: TrainingRows,
    classes: Classes,
    low: np.ndarray,
    shares: np.ndarray,
    near: np.ndarray,
    random: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """For each fold, the try with the fewest training errors: scores (folds, SLOTS, 1 + dim) and kinds.

    A row's nearest prototype has the highest score · z. `shares` (folds, 2) are the classes' in training.
    """
    centres, kinds = train(folds, training, low, draw_starts(folds, low, shares, near, random))
    intercepts = np.where(kinds == 0, -_FAR, -np.einsum("tsi,tsi->ts", centres, centres) / 2)
    scores = np.concatenate([intercepts[..., None], centres], axis=2)
    single, errors = (
        lanes.aligned(classes.tiles.shape, None, np.float32),
        np.zeros(len(kinds), dtype=np.int64),
    )
    single[:] = classes.tiles
    _count_errors(classes._replace(tiles=single), scores.mT.astype(np.float32, order="C"), kinds, errors)
    best = errors.reshape(-1, TRIES).argmin(axis=1) + np.arange(0, len(kinds), TRIES)
    return scores[best], kinds[best]
