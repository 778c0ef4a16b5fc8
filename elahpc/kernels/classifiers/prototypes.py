"""Learning vector quantisation, which gives mixture discriminant analysis its subclasses.

Each fold gets five tries. A try is a chain of small dependent steps, so sixteen tries run side by side, one
in each lane. They only choose a start, for which single precision is ample.
"""

from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from elahpc.kernels.classifiers.discriminants import Folds
from elahpc.kernels.jit import kernel
from elahpc.kernels.simd import lanes
from elahpc.kernels.simd.count_vectors import pointer
from elahpc.kernels.simd.lanes import LANES, load, store, where
from elahpc.kernels.simd.lowering import INLINED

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
def _show(columns: np.ndarray, pools: np.ndarray, drawn: np.ndarray, training: TrainingRows) -> None:
    """Each try is shown the rows `drawn[attempt]` of its fold's pool."""
    for attempt in range(len(drawn)):
        rows, pool = (
            pointer(training.rows, attempt // LANES, 0, attempt % LANES),
            pointer(pools, attempt // TRIES),
        )
        for step in range(drawn.shape[1]):
            rows[step * LANES] = pool[pointer(drawn, attempt)[step]]
    for group in range(len(training.rows)):
        for axis in range(len(columns)):
            column = columns[axis]
            for step in range(drawn.shape[1]):
                store(lanes.gather(column, training.rows, group, step), training.x, group, step, axis)


def draw_training_rows(folds: Folds, random: np.random.Generator) -> TrainingRows:
    steps, count = SLOTS * (_FAST_STEPS + _FINE_STEPS), len(folds.members)
    groups, columns = -(-count * TRIES // LANES), folds.points.T[1:].astype(np.float32, order="C")
    held_out = folds.fold_of == np.arange(count)[:, None]
    pools, sizes = np.argsort(held_out, axis=1, kind="stable"), (~held_out).sum(axis=1).tolist()
    drawn = [
        random.integers(size, size=(len([*run]) * TRIES, steps), dtype=np.uint32)
        for size, run in groupby(sizes)
    ]
    x = lanes.aligned((groups, steps, len(columns), LANES), None, np.float32)
    _show(
        columns,
        pools,
        np.vstack(drawn),
        training := TrainingRows(np.zeros((groups, steps, LANES), np.uint32), x),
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


@register_jitable(**INLINED)
def _squared_gap(z: Any, centres: np.ndarray, slot: int, axis: int) -> Any:
    gap = z - load(centres, slot, axis)
    return gap * gap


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
    zero, dim = lanes.full(np.float32(0)), x.shape[1]
    sizes = zero
    for slot in range(SLOTS):
        sizes = sizes + load(kinds, slot) * load(kinds, slot)
    for step in range(len(x)):
        a = b = c = d = e = f = zero
        for axis in range(dim):
            z = load(x, step, axis)
            a, b = a + _squared_gap(z, centres, 0, axis), b + _squared_gap(z, centres, 1, axis)
            c, d = c + _squared_gap(z, centres, 2, axis), d + _squared_gap(z, centres, 3, axis)
            e, f = e + _squared_gap(z, centres, 4, axis), f + _squared_gap(z, centres, 5, axis)
        first = second = zero + _FAR
        winner = runner_up = zero
        for slot, distance in enumerate((a, b, c, d, e, f)):
            # A slot is known by its kind times its number from 1, so that one choice carries both.
            square, own = where(load(kinds, slot) == 0, _FAR, distance), load(kinds, slot) * (slot + 1)
            runner_up = where(square < first, winner, where(square < second, own, runner_up))
            winner = where(square < first, own, winner)
            first, second = lanes.minimum(square, first), lanes.minimum(lanes.maximum(square, first), second)
        label = lanes.gather(signs, rows, step)
        if step < SLOTS * _FAST_STEPS:
            winner, runner_up, rate = where(sizes * _FAST_STEPS > step, winner, 0), zero, zero
            for slot in range(SLOTS):
                rate = where(abs(winner) == slot + 1, load(rates, slot), rate)
            adapted = lanes.minimum(rate / (1 + where(winner * label > 0, rate, 0 - rate)), 0.3)
            for slot in range(SLOTS):
                store(where(abs(winner) == slot + 1, adapted, load(rates, slot)), rates, slot)
        else:
            pace = 0.03 * lanes.maximum(1 - (step - SLOTS * _FAST_STEPS) / (sizes * _FINE_STEPS), 0)
            both_right = where(lanes.minimum(winner * label, runner_up * label) > 0, 0.1 * pace, 0)
            rate = where(winner * runner_up < 0, where(13 * first > 7 * second, pace, 0), both_right)
        rate, winner, runner_up = rate * label, abs(winner), abs(runner_up)
        for slot in range(SLOTS):
            pull = where((winner - (slot + 1)) * (runner_up - (slot + 1)) == 0, load(kinds, slot) * rate, 0)
            for axis in range(dim):
                centre = load(centres, slot, axis)
                store(centre + pull * (load(x, step, axis) - centre), centres, slot, axis)


class Classes(NamedTuple):
    """The rows z in tiles, each of one cut, one class and one fold, filled up with zeros.

    A *cut* is one way to divide the rows into high and low. Folds are numbered on through all cuts.
    """

    tiles: np.ndarray
    fold: np.ndarray
    starts: np.ndarray
    """Where the tiles of each cut's high and low class begin, and where the last ones end."""


@kernel(_nrt=False)
def _count_errors(classes: Classes, scores: np.ndarray, kinds: np.ndarray, errors: np.ndarray) -> None:
    """How many training rows of each try have their best score (tries, 1 + dim, SLOTS) in the wrong class."""
    tiles, tries, part = classes.tiles, 2 * len(errors) // (len(classes.starts) - 1), 0
    for tile in range(len(tiles)):
        while tile >= classes.starts[part + 1]:
            part += 1
        label = 1 if part & 1 else -1
        for attempt in range(part // 2 * tries, (part // 2 + 1) * tries):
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
    """(tries, SLOTS): the rows at which the prototypes start, or -1. `shares` (folds, 2) are the classes'."""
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
    """The prototypes (tries, SLOTS, dim) and their kinds: 1 for low, -1 for high, 0 for none.

    `low` is (cuts, rows) and `starts` (cuts, tries of each, SLOTS).
    """
    (cuts, tries, _), (groups, _, dim, _) = starts.shape, training.x.shape
    signs, in_lanes = np.where(low, np.float32(1), np.float32(-1)), np.full((cuts, groups * LANES, SLOTS), -1)
    in_lanes[:, :tries] = starts
    kinds = signs[np.arange(cuts)[:, None, None], in_lanes] * (in_lanes >= 0)
    tiled_kinds = lanes.tiled(kinds.reshape(-1, SLOTS), 0, np.float32)
    centres = lanes.tiled(folds.points[in_lanes, 1:].reshape(-1, SLOTS * dim), 0, np.float32)
    rates = lanes.aligned(tiled_kinds.shape, 0.3, np.float32)
    for tile, moved in enumerate(centres.reshape(-1, SLOTS, dim, LANES)):
        cut, group = divmod(tile, groups)
        _train(moved, tiled_kinds[tile], training.x[group], training.rows[group], signs[cut], rates[tile])
    by_try = centres.mT.reshape(cuts, -1, SLOTS, dim)[:, :tries]
    return by_try.astype(np.float64).reshape(-1, SLOTS, dim), kinds[:, :tries].reshape(-1, SLOTS)


def best_prototypes(
    classes: Classes, centres: np.ndarray, kinds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each fold, the try with the fewest training errors: scores (folds, SLOTS, 1 + dim) and kinds.

    A row's nearest prototype has the highest score · z.
    """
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
