import numpy as np
import pandas as pd
import pytest

import elahpc
from elahpc.features.catalogue import FEATURES, SETS, expand
from elahpc.features.reasons import EXPLANATIONS, Reason
from elahpc.features.shared import MAX_PAIRWISE_ROWS
from elahpc.kernels.density import bandwidth, density
from tests.features import flacco_twins
from tests.features.flacco_reference import EXPECTED, INTERMEDIATES, read_sample

pytestmark = pytest.mark.filterwarnings("error", "ignore:NaN for")
ALL = SETS["lang2021"]


def bumpy(rows=150, dim=3, seed=0):
    x = np.random.default_rng(seed).uniform(-5, 5, (rows, dim))
    return x, np.sum((x - 1) ** 2 * np.arange(1, dim + 1) + 9 * np.sin(3 * x), axis=1)


def assert_close(found, expected, rtol=1e-7):
    pd.testing.assert_series_equal(
        found[list(expected.keys())], pd.Series(expected), rtol=rtol, atol=1e-12, check_names=False
    )


@pytest.mark.parametrize("name", EXPECTED)
def test_deterministic_measures_equal_flacco(name):
    expected = {k: v for k, v in EXPECTED[name].items() if not k.startswith("ela_level")}
    found = elahpc.compute_features(*read_sample(name), list(expected))
    assert_close(found, expected | INTERMEDIATES[name]["adj_r2_textbook"])


@pytest.mark.parametrize("name", EXPECTED)
def test_bandwidth_and_density_are_those_of_r(name):
    rising, known = np.sort(read_sample(name)[1]), INTERMEDIATES[name]
    assert bandwidth(rising) == pytest.approx(known["sj_bandwidth"], rel=0.018)  # R stops early
    heights, _ = density(rising, known["sj_bandwidth"])
    assert heights.max() / known["sj_bandwidth"] == pytest.approx(known["density_max"], rel=1e-7)


@pytest.mark.parametrize("name", EXPECTED)
def test_ic_of_shuffled_rows_is_distributed_as_flaccos_with_a_random_start(name):
    x, y = read_sample(name)
    orders = [np.random.default_rng(seed).permutation(len(y)) for seed in range(20)]
    means = sum(elahpc.compute_features(x[order], y[order], "ic") for order in orders) / len(orders)
    for measure, known in INTERMEDIATES[name]["ic_random_start"].items():
        assert means[measure] == pytest.approx(known["mean"], abs=1.3 * known["sd"] + 0.003), measure


def test_clusters_with_nothing_between_them_are_peaks():
    x, _ = bumpy(900)
    y = np.random.default_rng(1).normal(size=900) + np.repeat([0, 200, 500], 300)
    assert elahpc.compute_features(x, y, "ela_distr.number_of_peaks").item() == 3


@pytest.mark.parametrize("case", ["plain", "tied y", "plateau", "grid", "repeats", "noisy repeats", "sorted"])
def test_awkward_samples_equal_the_plain_twin(case):
    x, y = bumpy(260)
    rows = np.random.default_rng(1).integers(len(y), size=len(y))
    x, y = {
        "plain": (x, y),
        "tied y": (x, np.round(y / 20)),
        "plateau": (x, np.maximum(y, np.median(y))),
        "grid": (np.round(x), y),
        "repeats": (x[rows], y[rows]),
        "noisy repeats": (x[rows], y[rows] + (np.arange(len(y)) < 40)),
        "sorted": (x[np.argsort(x[:, 0])], y[np.argsort(x[:, 0])]),
    }[case]
    expected = flacco_twins.deterministic(x, y)
    assert_close(elahpc.compute_features(x, y, list(expected)), expected)


def test_a_value_does_not_depend_on_the_other_features_asked_for():
    x, y = bumpy()
    together = elahpc.compute_features(x, y, ["munoz2021", "lang2021"])
    assert_close(together, {name: elahpc.compute_features(x, y, name).item() for name in ALL}, rtol=1e-10)


def assert_nan_exactly(x, y, expected):
    """`expected` maps a regular expression for names to the reason; all other measures have a value."""
    found = elahpc.compute_features(x, y, "lang2021")
    reasons = {
        name: EXPLANATIONS[reason]
        for pattern, reason in expected.items()
        for name in found.filter(regex=pattern).index
    }
    assert found.attrs["reasons"] == reasons
    assert set(found.index[found.isna()]) == set(reasons)


def test_constant_y_leaves_what_depends_on_x():
    undefined = "ela_distr|ela_level|adj_r2|max_by_min|cond|eps.ratio|nb_fitness|cor_init"
    assert_nan_exactly(bumpy()[0], np.full(150, 3.0), {undefined: Reason.CONSTANT_Y})


def test_a_plateau_at_the_minimum_leaves_no_low_rows_and_no_bandwidth():
    x, y = bumpy()
    assert_nan_exactly(x, np.maximum(y, np.quantile(y, 0.8)), {"ela_level|peaks": Reason.TIED_Y})


def test_a_small_sample_lacks_the_measures_that_need_more_rows():
    too_few = "disp.*_0[25]|quad_w_interact|nbc|qda.*_(10|25)"
    assert_nan_exactly(*bumpy(20, 4, seed=1), {too_few: Reason.TOO_FEW_ROWS})


def test_one_variable_lacks_only_nbc():
    assert_nan_exactly(*bumpy(300, 1), {"nbc": Reason.ONE_VARIABLE})


def test_a_constant_variable_makes_the_models_singular():
    x, y = bumpy()
    x[:, 1] = 0.3
    assert_nan_exactly(
        x, y, {"ela_level|simple.(coef|intercept|cond)": Reason.SINGULAR, r"\.cor_": Reason.CONSTANT_X}
    )


def test_quotients_of_rounding_noise_are_nan():
    x, _ = bumpy()
    assert_nan_exactly(
        x, x[:, 0] + x[:, 1], {"max_by_min": Reason.ZERO_COEFFICIENT, "cond": Reason.NO_CURVATURE}
    )
    assert np.isnan(elahpc.compute_features(x, x[:, 0] ** 2, "ela_meta.quad_simple.cond").item())


def test_sizes_past_the_limits_are_nan_at_once():
    found = elahpc.compute_features(*bumpy(5200, 50), "ela_meta.quad_w_interact.adj_r2")
    assert set(found.attrs["reasons"].values()) == {EXPLANATIONS[Reason.MODEL_TOO_LARGE]}
    found = elahpc.compute_features(
        *bumpy(MAX_PAIRWISE_ROWS + 1, 2), ["disp", "ic", "nbc", "ela_level.mmce_mda_10"]
    )
    assert list(found.attrs["reasons"].values()) == [EXPLANATIONS[Reason.TOO_MANY_ROWS]] * len(found)


def test_the_sets_and_pflaccos_spellings():
    assert sorted(ALL) == sorted(EXPECTED["f01_d5_i1_n253"])
    assert len(set(SETS["lang2021_selected"]) & set(ALL)) == 32
    assert sum(bool(FEATURES[name].pflacco) for name in ALL) == 55
    assert expand("ic.eps_s") == ("ic.eps.s",)


@pytest.mark.parametrize("scheme", ["bootstrap", "subsample", "independent"])
def test_a_study_on_the_improved_design_does_not_depend_on_its_selection(scheme):
    study = elahpc.Study(
        features=["lang2021"],
        dims=[3],
        n=[80],
        design="improved_lhs",
        replicates={"scheme": scheme, "count": 2},
        problems=[{"suite": "classic", "functions": ["rastrigin", "rosenbrock", "step_1"]}],
    )
    whole = elahpc.dataset(study).compute(scheduler="synchronous").sel(function=["classic.rosenbrock"])
    part = elahpc.dataset(study.select(functions=["classic.rosenbrock"])).compute(scheduler="synchronous")
    np.testing.assert_allclose(part.to_dataarray(), whole.to_dataarray(), rtol=1e-9)
    assert (whole["ic.h.max"].std("replicate") > 0).all()
