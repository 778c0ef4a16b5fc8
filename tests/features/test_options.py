import numpy as np
import pytest
from scipy.spatial.distance import pdist

import elahpc
from elahpc import InputError
from elahpc.features.catalogue import FAMILY_OF
from elahpc.features.requests import select_features
from elahpc.kernels.other_metrics import mean_and_median_in
from tests.features.flacco_reference import REMAINING, read_sample

PFLACCO = {name: sample["fitness_distance"] for name, sample in REMAINING.items()}
QUARTER = {"family": "fitness_distance", "proportion_of_best": 0.25}
X, Y = read_sample("f21_d2_i1_n200")


@pytest.mark.parametrize("name", PFLACCO)
def test_two_settings_of_fitness_distance_side_by_side_equal_pflacco(name):
    found = elahpc.compute_features(*read_sample(name), ["fitness_distance", QUARTER | {"suffix": "_25"}])
    expected = PFLACCO[name]["0.1"] | {f"{key}_25": value for key, value in PFLACCO[name]["0.25"].items()}
    assert list(found.index) == list(expected)
    assert found.to_dict() == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("p", [0.5, 1, 2, 3, np.inf])
@pytest.mark.parametrize("tied", [False, True])
def test_fitness_distance_in_any_norm_equals_a_plain_twin(p, tied):
    x = np.random.default_rng(0).uniform(-5, 5, (400, 3))
    y = (x**2).sum(axis=1) // 4 if tied else (x**2).sum(axis=1)
    best = np.argsort(y, kind="stable")[:40]
    distances, y_best = np.linalg.norm(x[best] - x[best[0]], p, axis=1), y[best]
    covariance, spreads = np.cov(distances, y_best, ddof=0)[0, 1], (distances.std(ddof=1), y_best.std(ddof=1))
    expected = [
        covariance / np.prod(spreads),
        covariance,
        distances.mean(),
        spreads[0],
        y_best.mean(),
        spreads[1],
    ]
    found = elahpc.compute_features(x, y, {"family": "fitness_distance", "minkowski_p": p})
    assert found.tolist() == pytest.approx(expected, rel=1e-12)


def test_an_option_may_be_one_of_numpy_s_numbers():
    assert select_features({"family": "nbc", "fast_k": np.int64(5)}).families[0].fast_k == 5


def test_default_options_spelled_out_are_the_same_family():
    assert select_features(["fitness_distance", QUARTER | {"proportion_of_best": 0.1}]) == select_features(
        "fitness_distance"
    )
    assert elahpc.Study(dims=2, n=9, features={"family": "pca"}, problems={"suite": "bbob"}).features == (
        "pca",
    )


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ({"family": "fitnes_distance"}, "did you mean 'fitness_distance'"),
        ({"proportion_of_best": 0.2}, "needs the name of a family"),
        ({"family": "fitness_distance", "proportion": 0.2}, "did you mean 'proportion_of_best'"),
        (QUARTER | {"proportion_of_best": 25}, "proportion_of_best: input should be less than or equal to 1"),
        (QUARTER | {"proportion_of_best": True}, "proportion_of_best: input should be a valid number"),
        (QUARTER | {"suffix": "/../x"}, "suffix: may have"),
        ({"family": "disp", "quantiles": [0.101, 0.1]}, "must differ in their whole percent"),
        ({"family": "disp", "dist_method": "manhattan"}, "unknown metric 'manhattan'"),
        ({"family": "ic", "epsilon": [1, 2]}, "epsilon: must include 0"),
        ({"family": "gcm", "blocks": 0}, "must be at least 1"),
        ({"family": "regression", "suffix": "i"}, "gives 'r2_li', another feature's name"),
        (["fitness_distance.fd_cov", QUARTER], "twice, with different options; give one a suffix"),
    ],
)
def test_a_wrong_table_of_options_names_its_cause(features, message):
    with pytest.raises(InputError, match=message):
        elahpc.compute_features(X, Y, features)


@pytest.mark.filterwarnings("ignore")
def test_a_suffix_keeps_the_checked_error_bar_and_other_options_do_not():
    features = ["moments", {"family": "moments", "suffix": "_2"}, QUARTER]
    found = elahpc.profile(X, Y, features, resamples=20, nearest=False)
    assert found.loc["kurtosis_2"].equals(found.loc["kurtosis"])
    assert found.filter(like="fitness", axis=0)["note"].str.contains("not checked").all()
    assert np.all(found["standard_error"] > 0)


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("calculate_limo", "limo"),
        ("dispersion", "disp"),
        ("information_content", "ic"),
        ("ela_distribution", "ela_distr"),
        ("calculate_ela_curvate", "ela_curv"),
        ("length_scales_features", "length_scale"),
        ("local_optima_network", "lon"),
        ("calculate_lon_features", "lon"),
        ("fla_metrics", "sobol_indices"),
        ("fitness_distance_correlation", "fitness_distance"),
    ],
)
def test_a_name_of_pflacco_s_is_pointed_at_its_family(name, family):
    for request in (name, {"family": name}):
        with pytest.raises(InputError, match=f"did you mean '{family}'"):
            select_features(request)


@pytest.mark.filterwarnings("ignore")
def test_the_set_all_has_what_the_inputs_allow():
    plain = set(elahpc.compute_features(X, Y, "all").index)
    assert plain == {name for name, family in FAMILY_OF.items() if not family.needs}
    constrained = set(elahpc.compute_features(X, Y, "all", constraints=X[:, 0]).index) - plain
    assert len(constrained) == 11 and all(name.startswith("con.") for name in constrained)
    assert "mo.hv" in select_features("all", available=["objectives"], objectives=["a", "b"]).names
    assert "limo.cor.reg@violation" in select_features("all@violation", available=["constraints"]).names


@pytest.mark.parametrize("metric", ["cityblock", "seuclidean", "cosine", "hamming"])
def test_other_metrics_equal_scipy_s_on_more_rows_than_are_held_at_once(metric):
    x = np.random.default_rng(0).integers(1, 30, (2100, 3)).astype(float)
    distances = pdist(x, metric)
    for zeros, kept in ((True, distances), (False, distances[distances != 0])):
        assert mean_and_median_in(x, metric, 2, zeros) == pytest.approx((kept.mean(), np.median(kept)))


def test_ties_in_distance_go_to_the_first_or_the_last_row():
    x, y = np.mgrid[:7, :7].reshape(2, -1).T, np.random.default_rng(0).random(49)
    first, last, reversed_first = (
        elahpc.compute_features(x[::step], y[::step], {"family": "nbc", "dist_tie_breaker": ties})
        for step, ties in ((1, "first"), (1, "last"), (-1, "first"))
    )
    assert last.equals(reversed_first) and last["nbc.nb_fitness.cor"] != first["nbc.nb_fitness.cor"]


def test_a_metric_for_shares_has_no_value_on_negative_numbers_and_says_why():
    asked = {"family": "disp", "dist_method": "jensenshannon"}
    with pytest.warns(UserWarning, match="NaN for disp.*the metric is not defined"):
        assert elahpc.compute_features(X - X.mean(), Y, asked).isna().all()
