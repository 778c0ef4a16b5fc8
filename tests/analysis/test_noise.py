"""No analysis credits sampling noise to a function, an instance or a size; and each finds what is there."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import elahpc
from benchmarks.null import against_itself, mirror_images
from elahpc import analysis
from elahpc.analysis.statistics.noise import Means, difference_pvalues
from elahpc.analysis.suite.measures import feature_vectors, scale_measures
from tests.analysis.synthetic import results

SCHEMES = [("bootstrap", 0.5), ("subsample", 0.5), ("subsample", 0.9), ("independent", 0.5)]
FEATURES = 100  # each is a trial of its own


def means_of_samples(scheme, fraction, shape=(2, 2, 1, 2), effect=0.0, replicates=30, rows=40, seed=1):
    """The feature is the mean of a sample, so its truth is known. `effect` is in its standard deviations."""
    generator = np.random.default_rng(seed)
    if scheme == "independent":
        values = generator.normal(size=(FEATURES, *shape, replicates))
    else:
        if scheme == "bootstrap":
            counts = generator.multinomial(rows, np.full(rows, 1 / rows), replicates)
        else:
            counts = generator.permuted(np.tile(np.arange(rows) < fraction * rows, (replicates, 1)), axis=1)
        values = generator.normal(0, rows**0.5, (FEATURES, *shape, rows)) @ counts.T / counts.sum(axis=1)
    dataset = results({f"a{k}": cube + effect for k, cube in enumerate(values)}, scheme=scheme)
    return analysis.open_results(dataset.assign_attrs(fraction=fraction))


@pytest.fixture(scope="module", params=SCHEMES, ids=str)
def nothing_differs(request):
    return means_of_samples(*request.param)


def test_the_tests_hold_their_level_in_every_family(nothing_differs):
    percents = analysis.differences(nothing_differs).groupby("family")["percent_beyond_noise"].mean()
    assert len(percents) == 3 and (percents < 5).all()


def test_all_pairs_are_similar_though_the_papers_test_finds_few(nothing_differs):
    assert len(analysis.evidence(nothing_differs, "similar_pairs")) == 8
    by_paper = analysis.evidence(nothing_differs, "similar_pairs", test="paper")
    assert (len(by_paper) < 8) == nothing_differs.inventory["shared_noise"].any()


def test_the_verdict_gives_all_variance_to_noise(nothing_differs):
    table = analysis.verdict(nothing_differs)
    assert table["noise_share"].mean() > 0.95 and table["separation"].mean() < 0.52
    assert table["differs_between_functions"].mean() <= 0.05 and not table["reliable"].any()
    assert table[["stable_across_instances", "stable_across_sizes"]].mean().min() >= 0.95


def test_a_suite_is_not_chosen_by_noise():
    cell = means_of_samples("bootstrap", 0.5, (200, 1, 1, 1)).select(feature=["a0", "a1", "a2"])
    assert (scale_measures(feature_vectors(cell), 1.0)[1]["dropped"] == "inexpressive").all()


@pytest.mark.parametrize(("scheme", "fraction"), SCHEMES)
def test_effects_of_eight_standard_deviations_are_found_and_measured(scheme, fraction):
    found = means_of_samples(scheme, fraction, (2, 1, 1, 1), np.reshape([0, 8], (2, 1, 1, 1, 1)))
    assert analysis.differences(found)["percent_beyond_noise"].mean() > 95
    table = analysis.verdict(found)
    assert table["differs_between_functions"].mean() > 0.95
    assert table["function_share"].median() == pytest.approx(16 / 17, abs=0.02)


@pytest.mark.parametrize("replicates", [3, 30])
@pytest.mark.parametrize("pairing", [0, -1])
def test_for_independent_runs_it_is_students_test(replicates, pairing):
    generator = np.random.default_rng(1)
    first = generator.normal(size=replicates)
    values = np.array([first, first + generator.normal(0.5, 0.3, replicates)])
    means = Means.of(values, pd.DataFrame({"shared_noise": [0.0, 0.0]}))
    statistic = (stats.ttest_rel if pairing == 0 else stats.ttest_ind)(*values).statistic
    found = difference_pvalues(means, np.arange(2), np.full(2, pairing))
    assert found == pytest.approx(2 * stats.t.sf(abs(statistic), replicates - 1))


def test_a_table_counts_as_independent_runs_only_if_it_does_not_number_replicates():
    table = elahpc.table(means_of_samples("bootstrap", 0.5, (2, 1, 1, 1)))
    assert analysis.differences(table)["percent_beyond_noise"].mean() <= 10
    as_runs = analysis.differences(table.rename(columns={"replicate": "run"}))
    assert as_runs["percent_beyond_noise"].mean() > 50


def test_without_replicates_noise_is_not_called_instability():
    values = np.random.default_rng(1).normal(size=(2, 2, 1, 2, 1))
    row = analysis.verdict(results({"a": values})).loc["a"]
    assert row[["stable_across_instances", "stable_across_sizes"]].isna().all() and not row["reliable"]
    assert not row["differs_between_functions"]


def test_the_bias_of_the_bootstrap_is_not_taken_for_an_effect_of_size(tmp_path, client):
    """On pure noise, the adjusted R² is 0 at every size, but that of resamples is far higher on few rows."""

    def noise(instance, dim):
        return lambda x: np.random.default_rng([instance, len(x)]).normal(size=len(x))

    problems = {"factory": noise, "bounds": (0, 1), "batch": True, "instances": "1-20"}
    study = elahpc.Study(dims=10, n=[20, 200], features="r2_qi", replicates=40, problems=problems)
    table = analysis.differences(elahpc.run(study, tmp_path / "out.zarr", client)).set_index("family")
    assert table.at["sizes", "percent_rejected"] == 100 and table.at["sizes", "percent_beyond_noise"] <= 5


def test_bbob_functions_do_not_differ_from_their_mirror_images_or_from_themselves():
    first, second = (mirror_images("bootstrap", seed, 60, "munoz2021") for seed in (1, 2))
    for pairs in (first, against_itself(first, second)):
        table = analysis.differences(pairs).query("family == 'functions'")
        assert table["percent_beyond_noise"].mean() < 5 and table["percent_rejected"].mean() > 40
