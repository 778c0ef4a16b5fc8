from heapq import heapreplace
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

import elahpc
from elahpc.study.blocks import Block
from elahpc.study.chunking import Chunking
from elahpc.study.costs import forecast
from elahpc.study.cutting import cut
from elahpc.study.resolved import resolve
from elahpc.study.turns import seconds_of, take_turns

PROBLEMS = list(product("fgh", (1, 2, 3)))


@st.composite
def blocks(draw):
    def some(items):
        return tuple(draw(st.lists(st.sampled_from(items), min_size=1, unique=True)))

    start = draw(st.integers(-1, 8))
    return Block(
        2, draw(st.integers(1, 2)), some("abc"), some(PROBLEMS), start, draw(st.integers(start + 1, 9))
    )


def places(*pieces):
    """Every value that the blocks hold, as often as they hold it."""
    return sorted(place for b in pieces for place in product([b.n], b.features, b.problems, b.replicates))


@given(blocks(), st.lists(blocks(), max_size=4))
def test_subtracting_blocks_equals_subtracting_sets(block, others):
    assert places(*block.without(others)) == sorted(set(places(block)) - set(places(*others)))


@given(blocks(), st.integers(1, 3), st.integers(1, 3), st.integers(1, 4))
def test_a_block_splits_into_shares_that_stay_within_their_chunks(block, functions, instances, replicates):
    chunking = Chunking(("f", "g", "h"), (1, 2, 3), functions, instances, replicates)
    shares = list(chunking.split(block))
    assert places(*(share for _, share in shares)) == places(block)
    for chunk, share in shares:
        for n, _, (label, instance), number in places(share):
            tile = ("fgh".index(label) // functions, (instance - 1) // instances)
            assert chunk == (*tile, 2, n, max(0, number) // replicates)


@given(st.floats(1e-3, 100))
def test_cutting_by_cost_covers_every_value_once(seconds):
    study = elahpc.Study.load("munoz2021").select(
        dims=20, n=1000, replicates=9, functions=[1, 2], features=["xi_2", "fdc"]
    )
    (cell,) = resolve(study).cells
    assert places(*cut(resolve(study).recipe, cell, seconds)) == places(cell)


def large_chunk(dim, n):
    resolved = resolve(elahpc.Study.load("munoz2021_large").select(dims=dim, n=n, replicates=249))
    return resolved.recipe, resolved.cells[0]


@pytest.mark.parametrize(("dim", "n"), [(20, 1000), (40, 10_000)])
def test_entropies_keep_their_lanes_full_and_the_other_features_their_problems(dim, n):
    recipe, chunk = large_chunk(dim, n)
    blocks = cut(recipe, chunk, 40)
    assert sum(b.values for b in blocks) == chunk.values
    entropies, others = ([b for b in blocks if ("xi_2" in b.features) == side] for side in (True, False))
    assert min(len(b.replicates) for b in entropies) >= 125
    assert min(len(b.problems) for b in others) > max(len(b.problems) for b in entropies)
    assert max(forecast(recipe, block).memory for block in blocks) < 2e9


def test_a_short_walltime_wins_over_sharing():
    recipe, chunk = large_chunk(40, 10_000)
    longest = [
        max(forecast(recipe, b).seconds(b) for b in cut(recipe, chunk, 40, most)) for most in (1e9, 100)
    ]
    assert longest[0] > 200 and longest[1] <= 100


@pytest.mark.slow
@pytest.mark.parametrize(
    ("preset", "workers", "most"),
    [("munoz2021", 500, 1.3), ("munoz2021_large", 500, 1.05), ("munoz2021_large", 5000, 1.2)],
)
def test_many_workers_finish_together_though_the_last_cells_share_the_most(preset, workers, most):
    """With its waiting and its repeated work, it takes little longer than one worker's time, shared out."""
    study, ends = resolve(elahpc.Study.load(preset)), [0.0] * workers
    chunking = Chunking.holding(study.cells[0].problems, study.cells[0].stop)
    pieces = [piece for cell in study.cells for _, piece in chunking.split(cell)]
    left = [piece.values for piece in pieces]
    for index, blocks in take_turns(study.recipe, pieces, workers):
        for block in blocks:
            heapreplace(ends, ends[0] + seconds_of(study.recipe, [block]))
            left[index] -= block.values
    alone = sum(seconds_of(study.recipe, blocks) for _, blocks in take_turns(study.recipe, pieces, 1))
    assert not any(left) and max(ends) < most * alone / workers
