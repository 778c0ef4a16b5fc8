import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform

from elahpc.kernels import distances
from tests.features.flacco_reference import INTERMEDIATES, read_sample

RANDOM = np.random.default_rng(0)
POINTS = {
    "two": RANDOM.random((2, 3)),
    "one tile": RANDOM.random((16, 1)),
    "odd number of pairs": RANDOM.random((702, 7)),
    "far from the origin": 1e9 + RANDOM.random((400, 2)),
    "few distances": RANDOM.integers(3, size=(500, 2)).astype(float),
    "one point": np.ones((300, 2)),
    "two clusters": RANDOM.normal(size=(400, 2)) + np.repeat([[0], [1e3]], [190, 210], axis=0),
}


@pytest.mark.parametrize("case", POINTS)
def test_mean_and_median_equal_those_of_all_pairs(case):
    pairs = pdist(POINTS[case])
    np.testing.assert_allclose(
        distances.mean_and_median(POINTS[case]), (pairs.mean(), np.median(pairs)), 1e-13
    )


@pytest.mark.parametrize(
    "guide", [np.zeros, lambda size: np.full(size, 99.0), lambda size: np.linspace(-999, 999, size)]
)
def test_a_misleading_guide_costs_only_time(monkeypatch, guide):
    monkeypatch.setattr(distances, "_some_pairs", lambda points, size: guide(size))
    points = POINTS["odd number of pairs"]
    assert distances.mean_and_median(points)[1] == pytest.approx(np.median(pdist(points)), rel=1e-14)


@pytest.mark.parametrize("case", POINTS)
def test_neighbours_are_sorted_by_distance_then_by_row(case):
    matrix = squareform(pdist(POINTS[case]))
    np.fill_diagonal(matrix, np.inf)
    near, length = distances.nearest_neighbours(POINTS[case]), min(distances.NEIGHBOURS, len(matrix) - 1)
    np.testing.assert_array_equal(near.rows, np.argsort(matrix, kind="stable")[:, :length])
    np.testing.assert_allclose(near.distances, np.sort(matrix)[:, :length], rtol=1e-14)


@pytest.mark.parametrize("name", INTERMEDIATES)
def test_the_tour_is_flaccos(name):
    x, _ = read_sample(name)
    path, steps = distances.nearest_tour(distances.nearest_neighbours(x), np.zeros(len(x), dtype=bool), 0)
    assert path[:10].tolist() == INTERMEDIATES[name]["tour_first_10_rows"]
    assert steps.sum() == pytest.approx(INTERMEDIATES[name]["tour_length"], rel=1e-12)


@given(st.integers(2, 200), st.sampled_from([2, 5, 1000]), st.sampled_from([3, 20, 80]), st.floats(0.2, 2))
def test_neighbours_taken_from_the_whole_sample_equal_those_of_the_resample(rows, levels, listed, share):
    """With few levels, rows share points and distances. Short lists often do not suffice."""
    random = np.random.default_rng(rows)
    points = random.integers(levels, size=(rows, 3)) / levels
    counts = np.bincount(random.integers(rows, size=2 + int(share * rows)), minlength=rows)
    resample = points.repeat(counts, axis=0)
    found = distances.neighbours_within(distances.nearest_neighbours(points, listed), counts, resample)
    expected = distances.nearest_neighbours(resample)
    assert np.array_equal(found.rows, expected.rows) and np.array_equal(found.distances, expected.distances)
