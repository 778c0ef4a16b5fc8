"""Each k-d kernel beside the plain tree, on axes that defeat its guesses."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import plain_munoz
from elahpc.features.sample import Sample
from elahpc.kernels.entropy import narrow, packed, rule, wide
from elahpc.kernels.entropy.subsets import SortedAxes, mean_entropies
from elahpc.limits import MAX_ROWS
from elahpc.sampling.schemes import replicate_counts

AWKWARD = {
    "rows": st.integers(2, 3000),
    "noise": st.sampled_from([0, 0.01, 1]),
    "decimals": st.sampled_from([0, 2, 9]),
}


@pytest.fixture(autouse=True, scope="module")
def no_job_is_too_tiny_for_the_fastest_kernel():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("elahpc.kernels.entropy.one_resample._TINY_JOB", 0)
        yield


def awkward_axes(rows, axes, noise, decimals):
    """Skewed, dependent and tied."""
    random = np.random.default_rng(rows)
    lines = np.exp(random.normal(size=rows)) + noise * random.normal(size=(axes, rows))
    return np.round(np.vstack([lines[:1], np.sin(3 * lines[1:])]), decimals)


def check_means(x, ys, sizes, counts=None, lanes=(0,), **options):
    """`mean_entropies` of all resamples beside the plain tree on these."""
    sample = Sample(np.ascontiguousarray(x.T), ys, np.column_stack([x.min(1), x.max(1)]))
    counts = np.ones((1, x.shape[1]), np.uint8) if counts is None else counts.astype(np.uint8)
    axes = SortedAxes(sample.x, sample.x_order, sample.y, sample.y_order)
    found = mean_entropies(axes, counts, sizes, **options)
    for lane in lanes:
        for line, lead in zip(found[lane], [[], *([y] for y in ys)], strict=True):
            trees = [[[*lead, *subset] for subset in combinations(x, size)] for size in sizes]
            expected = [
                np.mean(
                    [plain_munoz.entropy(*np.repeat(tree, counts[lane], 1)) if tree else 0 for tree in some]
                )
                for some in trees
            ]
            assert line == pytest.approx(expected, rel=1e-10, abs=1e-10)
    return found


def resamples(rows, count, scheme="bootstrap", fraction=0.5):
    return np.array([replicate_counts(scheme, rows, 1, 1, number, fraction) for number in range(count)])


def check_within_its_room(entropy, lines, ranks, words, *stack):
    guarded = np.full(len(words) + 64, 7, dtype=words.dtype)
    found = entropy(np.arange(len(lines)), ranks, np.sort(lines), guarded, *stack)
    assert found == pytest.approx(plain_munoz.entropy(*lines), rel=1e-10, abs=1e-10)
    assert (guarded[len(words) :] == 7).all()


@given(**AWKWARD, scale=st.sampled_from([1e-160, 1e-40, 1, 1e60, 1e150]))
def test_trees_that_share_their_top_equal_the_plain_tree_at_any_scale(rows, noise, decimals, scale):
    lines = scale * awkward_axes(rows, 5, noise, decimals)
    check_means(lines[1:4], lines[[0, 4]], (0, 1, 2, 3))


@pytest.mark.parametrize("rows", [20_000, narrow.MOST_ROWS, narrow.MOST_ROWS + 1])
def test_even_axes_equal_the_plain_tree_on_both_sides_of_the_limit_of_short_ranks(rows):
    random = np.random.default_rng(0)
    x = random.random((2, rows))[:, np.sort(random.integers(rows, size=rows))]
    check_means(x, np.array([x[0] ** 2 + np.sin(99 * x[1]), random.random(rows)]), (0, 1, 2))


def test_tables_cut_into_groups_give_the_same_entropies(monkeypatch):
    monkeypatch.setattr("elahpc.kernels.entropy.one_resample.TABLE_BYTES", 2 * 300 * 5**2)
    lines = awkward_axes(300, 10, 1, 9)
    check_means(lines[1:], lines[:1], (0, 1, 2, 9))


@given(**AWKWARD)
def test_the_kernel_that_compiles_soonest_equals_the_plain_tree(rows, noise, decimals):
    lines = awkward_axes(rows, 4, noise, decimals)
    check_means(lines[1:], lines[:1], (0, 1, 2, 3), in_a_hurry=True)


@given(**AWKWARD, scale=st.sampled_from([1e-160, 1e-40, 1, 1e60, 1e150]), subsample=st.booleans())
def test_a_tree_for_many_resamples_equals_the_plain_tree_at_any_scale(
    rows, noise, decimals, scale, subsample
):
    lines = scale * awkward_axes(rows + 2, 6, noise, decimals)
    counts = resamples(rows + 2, 25, "subsample" if subsample else "bootstrap")
    check_means(lines[1:5], lines[[0, 5]], (0, 1, 2, 4), counts, lanes=(0, 24), in_a_hurry=rows < 500)


@pytest.mark.parametrize(
    ("rows", "count", "scheme", "fraction"),
    [
        (20_000, 129, "bootstrap", 1),  # bands too long for bytes, and two trees
        (140_000, 8, "bootstrap", 1),  # more than 16 bits hold
        (30_000, 128, "subsample", 0.002),  # a band is nearly a whole list, and the scratch must grow
    ],
)
def test_a_tree_for_many_resamples_equals_the_plain_tree_on_large_samples(rows, count, scheme, fraction):
    x = np.random.default_rng(0).random((3, rows))
    y = np.array([x[0] ** 2 + np.sin(99 * x[1])])
    check_means(x, y, (0, 1, 2, 3), resamples(rows, count, scheme, fraction), (0, count - 1), in_a_hurry=True)


def test_a_tree_for_many_resamples_takes_more_axes_than_it_has_levels_and_counts_up_to_255():
    lines, counts = awkward_axes(300, 401, 1, 9), resamples(300, 20)
    counts[:, :20] = 255 * np.eye(20)
    counts[:, -1] += 600 - counts.sum(axis=1)
    check_means(lines[1:], lines[:1], (0, 400), counts, lanes=(0, 19))


def test_an_entropy_does_not_depend_on_the_other_resamples_in_its_tree():
    lines, counts = awkward_axes(2500, 4, 0.01, 2), resamples(2500, 128)
    together = check_means(lines[1:], lines[:1], (0, 1, 2, 3), counts)
    assert np.array_equal(check_means(lines[1:], lines[:1], (0, 1, 2, 3), counts[::-5]), together[::-5])


@given(**AWKWARD, axes=st.integers(1, 3))
def test_packed_ranks_equal_the_plain_tree(rows, axes, noise, decimals):
    lines = awkward_axes(rows, axes, noise, decimals)
    ranks = np.argsort(np.argsort(lines, kind="stable")).astype(np.uint32)
    check_within_its_room(packed.packed_entropy, lines, ranks, packed.empty_words(rows))


@given(**AWKWARD, axes=st.integers(4, 9))
def test_many_axes_equal_the_plain_tree(rows, axes, noise, decimals):
    lines = awkward_axes(rows, axes, noise, decimals)
    ranks = np.argsort(np.argsort(lines, kind="stable")).astype(np.uint16)
    check_within_its_room(wide.wide_entropy, lines, ranks, *wide.empty_lists(ranks))


def test_every_sample_within_the_limits_has_ranks_and_levels_that_fit():
    assert MAX_ROWS < 2**packed._BITS - 1
    assert MAX_ROWS < 2 ** (rule.LEVELS - 2)
