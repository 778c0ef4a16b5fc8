"""Learning vector quantisation, which gives mixture discriminant analysis its subclasses.

Each fold gets five tries. A try is a chain of small dependent steps, so sixteen tries run side by side, one
in each lane. They only choose a start, for which single precision is ample.
"""

from functools import cache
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

    pools: np.ndarray
    """(folds, rows): first the rows outside each fold."""
    drawn: np.ndarray
    """(tries, steps): places in the pool of the try's fold."""


def draw_training_rows(folds: Folds, random: np.random.Generator) -> TrainingRows:
    steps, held_out = SLOTS * (_FAST_STEPS + _FINE_STEPS), folds.fold_of == np.c_[: len(folds.members)]
    drawn = [
        random.integers(size, size=(len([*run]) * TRIES, steps), dtype=np.uint32)
        for size, run in groupby((~held_out).sum(axis=1).tolist())
    ]
    return TrainingRows(np.argsort(held_out, axis=1, kind="stable"), np.vstack(drawn))


@kernel(_nrt=False)
def _show(
    table: np.ndarray, training: TrainingRows, attempts: np.ndarray, places: np.ndarray, shown: np.ndarray
) -> None:
    """Fills `shown` (steps, columns, LANES) with the rows of `table` that each lane's try is shown."""
    steps, width = len(shown), table.shape[1]
    for lane in range(LANES):
        pool, drawn = (
            pointer(training.pools, attempts[lane] // TRIES),
            pointer(training.drawn, attempts[lane]),
        )
        for step in range(steps):
            pointer(places, step)[lane] = pool[drawn[step]] * width
    for step in range(steps):
        for column in range(0, width, 4):
            lanes.gather_four(pointer(table, 0, column), pointer(places, step), pointer(shown, step, column))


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
def _move(centres: np.ndarray, slot: int, axis: int, pull: Any, towards: Any, following: Any) -> Any:
    """Moves a prototype along one axis, and gives its squared gap to the following row."""
    centre = load(centres, slot, axis)
    centre = centre + pull * (towards - centre)
    store(centre, centres, slot, axis)
    return (following - centre) * (following - centre)


@kernel(_nrt=False)
def _train(
    centres: np.ndarray, kinds: np.ndarray, shown: np.ndarray, cuts: np.ndarray, work: np.ndarray
) -> None:
    """OLVQ1, then LVQ3, on `centres` (SLOTS, dim, LANES). Classes are ±1; an empty slot has the kind 0.

    After x, `shown` has the first cut in which a row is low, and `cuts` has each lane's own. One pass
    over the centres ends a step and begins the next.
    """
    zero, dim, rates, pulls = lanes.full(np.float32(0)), centres.shape[1], work[0], work[1]
    sizes = zero
    for slot in range(SLOTS):
        sizes = sizes + load(kinds, slot) * load(kinds, slot)
        store(zero + 0.3, rates, slot)
        store(zero, pulls, slot)
    for step in range(len(shown) + 1):
        a = b = c = d = e = f = zero
        before, now = max(step - 1, 0), min(step, len(shown) - 1)
        pull_a, pull_b, pull_c = load(pulls, 0), load(pulls, 1), load(pulls, 2)
        pull_d, pull_e, pull_f = load(pulls, 3), load(pulls, 4), load(pulls, 5)
        for axis in range(dim):
            old, new = load(shown, before, axis), load(shown, now, axis)
            a = a + _move(centres, 0, axis, pull_a, old, new)
            b = b + _move(centres, 1, axis, pull_b, old, new)
            c = c + _move(centres, 2, axis, pull_c, old, new)
            d = d + _move(centres, 3, axis, pull_d, old, new)
            e = e + _move(centres, 4, axis, pull_e, old, new)
            f = f + _move(centres, 5, axis, pull_f, old, new)
        first = second = zero + _FAR
        winner = runner_up = zero
        for slot, distance in enumerate((a, b, c, d, e, f)):
            # A slot is known by its kind times its number from 1, so that one choice carries both.
            square, own = where(load(kinds, slot) == 0, _FAR, distance), load(kinds, slot) * (slot + 1)
            runner_up = where(square < first, winner, where(square < second, own, runner_up))
            winner = where(square < first, own, winner)
            first, second = lanes.minimum(square, first), lanes.minimum(lanes.maximum(square, first), second)
        label = where(load(shown, now, dim) <= load(cuts), zero + 1, -1)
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
            store(pull, pulls, slot)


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


@cache
def _in_tiles(cuts: int, tries: int) -> tuple[np.ndarray, np.ndarray]:
    """Each lane's cut and try, as (tiles, LANES). Tiles with the same tries follow one another."""
    order = np.argsort(np.tile(np.arange(tries) // LANES, cuts), kind="stable")
    return divmod(np.pad(order, (0, -len(order) % LANES), "edge").reshape(-1, LANES), tries)


def train(
    folds: Folds, training: TrainingRows, low: np.ndarray, starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The prototypes (tries, SLOTS, dim) and their kinds: 1 for low, -1 for high, 0 for none.

    `low` is (cuts, rows), and a row that is low stays so in later cuts. `starts` is (cuts, tries of each,
    SLOTS).
    """
    x, steps, (cuts, attempts) = folds.points[:, 1:], training.drawn.shape[1], _in_tiles(*starts.shape[:2])
    dim, places = x.shape[1], np.empty((steps, LANES), np.uint32)
    table = np.zeros((len(x), dim // 4 * 4 + 4), np.float32)
    table[:, :dim], table[:, dim] = x, (~low).sum(axis=0)
    kinds = np.where(low[np.arange(len(low))[:, None, None], starts], np.float32(1), -1) * (starts >= 0)
    centres, shown, work = (
        lanes.aligned((*shape, LANES), None, np.float32)
        for shape in ((len(cuts), SLOTS, dim), (steps, table.shape[1]), (3, SLOTS))
    )
    centres[:], kinds_by_tile = x[starts[cuts, attempts].mT].mT, kinds[cuts, attempts].mT
    for tile, own_cuts in enumerate(cuts.astype(np.float32)):
        if not tile or attempts[tile].tolist() != attempts[tile - 1].tolist():
            _show(table, training, attempts[tile], places, shown)
        work[0] = kinds_by_tile[tile]
        _train(centres[tile], work[0], shown, own_cuts, work[1:])
    by_try = np.empty((*starts.shape, dim))
    by_try[cuts, attempts] = centres.transpose(0, 3, 1, 2)
    return by_try.reshape(-1, SLOTS, dim), kinds.reshape(-1, SLOTS)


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
