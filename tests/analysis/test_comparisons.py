from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from elahpc import InputError, analysis
from tests.analysis.synthetic import planted, results


def plain_percent(values, axis, test):
    """`values` is (function, instance, n, replicate)."""
    lines = np.moveaxis(values, axis, 0)
    pvalues = [test(a, b, axis=-1).pvalue for a, b in combinations(lines, 2)]
    return 100 * np.mean(stats.false_discovery_control(np.ravel(pvalues), method="by") <= 0.05), np.size(
        pvalues
    )


def test_percentages_equal_those_from_scipy_with_sizes_unpaired():
    generator = np.random.default_rng(1)
    shared_rows = generator.normal(size=(1, 1, 2, 3, 60))
    values = planted(generator, 0.5, 0.4, 0.5, 1, (5, 4, 2, 3, 60)) + shared_rows
    table = analysis.differences(results({"a": values}).chunk(function=2, replicate=25)).set_index(
        ["dim", "family"]
    )
    families = {"functions": stats.wilcoxon, "instances": stats.wilcoxon, "sizes": stats.mannwhitneyu}
    for number, dim in enumerate([2, 5]):
        for axis, (family, test) in enumerate(families.items()):
            percent, tests = plain_percent(values[:, :, number], axis, test)
            assert 0 < percent < 100
            assert table.loc[dim, family]["percent_rejected"] == pytest.approx(percent)
            assert table.loc[dim, family]["tests"] == tests


@pytest.mark.parametrize("seed, paired", [(1, 6), (2, 2)])
def test_functions_of_two_sources_are_paired_only_under_one_seed(seed, paired):
    values = np.random.default_rng(1).normal(size=(4, 1, 1, 1, 30))
    halves = [results({"a": values[:2]}, ["p", "q"]), results({"a": values[2:]}, ["r", "s"], seed=seed)]
    row = analysis.differences(halves).iloc[0]
    assert (row["paired"], row["unpaired"]) == (paired, 6 - paired)


def test_undefined_tests_are_counted_and_left_out():
    values = planted(np.random.default_rng(1), 10, shape=(4, 1, 1, 1, 40))
    values[0], values[1, ..., :5] = np.nan, np.inf
    row = analysis.differences(results({"a": values})).iloc[0]
    assert (row["tests"], row["undefined"], row["percent_rejected"]) == (3, 3, 100)


def test_similar_pairs_are_those_in_which_under_half_of_the_features_differ():
    noise = np.random.default_rng(1).normal(size=(1, 1, 1, 1, 60))
    levels = {"a": [0, 0, 5], "b": [0, 0, 9], "c": [0, 7, 7]}
    features = {name: np.reshape(means, (1, 3, 1, 1, 1)) + noise for name, means in levels.items()}
    pairs = analysis.evidence(results(features), "similar_pairs")
    assert pairs.to_numpy().tolist() == [["g0", 2, "instances", 1, 2, 100, 1, 3]]


def test_one_replicate_or_a_bad_alpha_is_refused():
    with pytest.raises(InputError, match="two replicates"):
        analysis.differences(results({"a": np.ones((3, 1, 1, 1, 1))}))
    with pytest.raises(InputError, match="alpha"):
        analysis.differences(results({"a": np.ones((3, 1, 1, 1, 5))}), alpha=5)
