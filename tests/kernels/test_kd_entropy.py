"""Each k-d kernel beside the plain tree, on axes that defeat its guesses."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import plain_munoz
from elahpc.features.sample import Sample
from elahpc.kernels.entropy import narrow, packed, wide
from elahpc.kernels.entropy.subsets import subset_entropies
from elahpc.limits import MAX_ROWS

AWKWARD = {
    "rows": st.integers(2, 3000),
    "noise": st.sampled_from([0, 0.01, 1]),
    "decimals": st.sampled_from([0, 2, 9]),
}


def awkward_axes(rows, axes, noise, decimals):
    """Skewed, dependent and tied."""
    random = np.random.default_rng(rows)
    lines = np.exp(random.normal(size=rows)) + noise * random.normal(size=(axes, rows))
    return np.round(np.vstack([lines[:1], np.sin(3 * lines[1:])]), decimals)


def check_subsets(x, ys, subsets):
    sample = Sample(np.ascontiguousarray(x.T), ys, np.column_stack([x.min(1), x.max(1)]))
    found = subset_entropies(
        sample.x, sample.x_order, sample.y, sample.y_order, np.ones(x.shape[1], np.int64), subsets
    )
    for line, lead in zip(found, [[], *([y] for y in ys)], strict=True):
        lists = [[*lead, *x[list(subset)]] for subset in subsets]
        expected = [plain_munoz.entropy(*axes) if axes else 0 for axes in lists]
        assert line == pytest.approx(expected, rel=1e-10, abs=1e-10)


def check_within_its_room(entropy, lines, ranks, words):
    guarded = np.full(len(words) + 64, 7, dtype=words.dtype)
    found = entropy(np.arange(len(lines)), ranks, np.sort(lines), guarded)
    assert found == pytest.approx(plain_munoz.entropy(*lines), rel=1e-10, abs=1e-10)
    assert (guarded[len(words) :] == 7).all()


@given(**AWKWARD, scale=st.sampled_from([1e-160, 1e-40, 1, 1e60, 1e150]))
def test_trees_that_share_their_top_equal_the_plain_tree_at_any_scale(rows, noise, decimals, scale):
    lines = scale * awkward_axes(rows, 5, noise, decimals)
    check_subsets(lines[1:4], lines[[0, 4]], ((), (1,), (0, 1), (0, 2), (1, 2), (0, 1, 2)))


@pytest.mark.parametrize("rows", [20_000, narrow.MOST_ROWS, narrow.MOST_ROWS + 1])
def test_even_axes_equal_the_plain_tree_on_both_sides_of_the_limit_of_short_ranks(rows):
    random = np.random.default_rng(0)
    x = random.random((2, rows))[:, np.sort(random.integers(rows, size=rows))]
    check_subsets(x, np.array([x[0] ** 2 + np.sin(99 * x[1]), random.random(rows)]), ((), (0,), (0, 1)))


def test_tables_cut_into_groups_give_the_same_entropies(monkeypatch):
    monkeypatch.setattr("elahpc.kernels.entropy.subsets.TABLE_BYTES", 2 * 300 * 5**2)
    lines = awkward_axes(300, 10, 1, 9)
    pairs = tuple((i, j) for j in range(9) for i in range(j))
    check_subsets(lines[1:], lines[:1], ((), (8,), *pairs, tuple(range(9))))


@given(**AWKWARD, axes=st.integers(1, 3))
def test_packed_ranks_equal_the_plain_tree(rows, axes, noise, decimals):
    lines = awkward_axes(rows, axes, noise, decimals)
    ranks = np.argsort(np.argsort(lines, kind="stable")).astype(np.uint32)
    check_within_its_room(packed.packed_entropy, lines, ranks, packed.empty_words(rows))


@given(**AWKWARD, axes=st.integers(4, 9))
def test_many_axes_equal_the_plain_tree(rows, axes, noise, decimals):
    lines = awkward_axes(rows, axes, noise, decimals)
    ranks = np.argsort(np.argsort(lines, kind="stable")).astype(np.uint16)
    check_within_its_room(wide.wide_entropy, lines, ranks, wide.empty_lists(ranks))


def test_every_sample_within_the_limits_has_ranks_and_levels_that_fit():
    assert MAX_ROWS < 2**packed._BITS - 1
    assert MAX_ROWS < 2 ** (wide._LEVELS - 2)
