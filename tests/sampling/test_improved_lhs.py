import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.stats import chisquare

from benchmarks.plain_lhs import plain_levels
from elahpc import InputError
from elahpc.sampling.designs import draw_design
from elahpc.sampling.improved_lhs import improved_levels, shuffle_levels


@pytest.mark.parametrize(
    ("rows", "dim"), [(1, 3), (2, 2), (3, 2), (200, 1), (900, 2), (500, 3), (700, 10), (200, 40)]
)
def test_the_design_is_that_of_the_plain_triple_loop(rows, dim):
    levels = improved_levels(rows, dim, np.random.default_rng(rows))
    np.testing.assert_array_equal(levels, plain_levels(rows, dim, np.random.default_rng(rows)))
    assert (np.arange(rows) == np.sort(levels, axis=0).T).all()


def test_every_shuffle_is_equally_likely():
    free = np.tile(np.arange(5, dtype=np.uint32), (24_000, 1))
    shuffle_levels(free, 4, 1)
    orders, counts = np.unique(free, axis=0, return_counts=True)
    assert len(orders) == 24
    assert chisquare(counts).pvalue > 1e-3


def test_neighbours_are_as_evenly_spaced_as_in_the_design_of_r():
    """R's improvedLHS gives a standard deviation of 0.018 at this size, and a plain Latin hypercube 0.086."""
    designs = [draw_design("improved_lhs", 500, 10, seed) for seed in range(5)]
    spreads = [KDTree(points).query(points, 2)[0][:, 1].std() for points in designs]
    assert np.mean(spreads) == pytest.approx(0.018, abs=0.004)
    assert (np.arange(500) == np.sort((designs[0] * 500).astype(int), axis=0).T).all()


def test_a_design_that_would_take_weeks_is_refused():
    with pytest.raises(InputError, match="stops at 100,000 rows"):
        draw_design("improved_lhs", 1_000_000, 10, 1)
