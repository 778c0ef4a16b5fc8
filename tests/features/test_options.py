import numpy as np
import pytest

import elahpc
from elahpc import InputError
from elahpc.features.families.moments import Moments
from elahpc.features.requests import select_features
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
        ({"family": "regression", "suffix": "i"}, "gives 'r2_li', another feature's name"),
        (["fitness_distance.fd_cov", QUARTER], "twice, with different options; give one a suffix"),
    ],
)
def test_a_wrong_table_of_options_names_its_cause(features, message):
    with pytest.raises(InputError, match=message):
        elahpc.compute_features(X, Y, features)


def test_a_family_is_refused_unless_it_gets_what_it_needs(monkeypatch):
    monkeypatch.setattr(Moments, "needs", frozenset({"function"}))
    with pytest.raises(InputError, match="'moments' needs the function"):
        elahpc.compute_features(X, Y, "skewness")
    assert select_features("skewness", available=["function"]).names == ("skewness",)


@pytest.mark.filterwarnings("ignore")
def test_a_suffix_keeps_the_checked_error_bar_and_other_options_do_not():
    features = ["moments", {"family": "moments", "suffix": "_2"}, QUARTER]
    found = elahpc.profile(X, Y, features, resamples=20, nearest=False)
    assert found.loc["kurtosis_2"].equals(found.loc["kurtosis"])
    assert found.filter(like="fitness", axis=0)["note"].str.contains("not checked").all()
    assert np.all(found["standard_error"] > 0)
