import numpy as np
import pytest
from scipy.stats import qmc, t

import elahpc
from elahpc.profiling import comparison


def sample(function, rows, seed, design=qmc.LatinHypercube):
    x = design(2, rng=seed).random(rows)
    return x, function(x)


def bowl(x):
    return np.sum((x - 0.4) ** 2, axis=1)


def waves(x):
    return bowl(x) + 0.1 * np.sin(25 * x).sum(axis=1)


def compare(first, second, *more, **options):
    return elahpc.compare(first, second, *more, **{"resamples": 40} | options)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("function", [bowl, waves])
def test_neither_units_nor_sizes_make_a_difference(function):
    x, y = sample(function, 650, 4)
    found = compare(sample(function, 150, 3), (x * [1e-3, 1e5] + 9, y * 1e-7 + 1))
    assert len(found) == 28 and not found["differs"].any() and found.attrs["rows"] == 150
    assert "does not show that the problems are the same" in found.attrs["verdict"]


@pytest.mark.filterwarnings("error")
def test_features_with_units_are_evened_out_too():
    x, y = sample(waves, 200, 1)
    found = compare((x, y), (x * [1e-3, 1e5], y * 1e-7 + 1), "munoz2021")
    assert found["first"].to_numpy() == pytest.approx(found["second"].to_numpy(), rel=1e-4)


def test_another_function_differs_and_the_pvalues_are_holms():
    found = compare(sample(bowl, 200, 1), sample(waves, 200, 2), ["r2_q", "r2_l", "skewness"])
    assert list(found.columns[:6]) == ["first", "second", "difference", "standard_error", "pvalue", "differs"]
    assert found.at["r2_q", "differs"] and found.at["r2_q", "first"] == pytest.approx(1)
    assert list(found["difference"]) == list(found["second"] - found["first"])
    ordered = found.assign(
        plain=2 * t.sf(abs(found["difference"]) / found["standard_error"], comparison._FREEDOM)
    ).sort_values("plain")
    assert list(ordered["pvalue"]) == pytest.approx(
        np.minimum(np.maximum.accumulate(ordered["plain"] * [3, 2, 1]), 1)
    )


def test_designs_of_another_kind_get_a_warning():
    x = np.random.default_rng(0).random((256, 2))
    with pytest.warns(UserWarning, match="the first is stratified.* the second is random"):
        compare(sample(bowl, 256, 1), (x, bowl(x)), "r2_l")
    with pytest.warns(UserWarning, match="the second are .* further apart"):
        compare(sample(bowl, 1024, 1), sample(bowl, 1024, 1, qmc.Sobol), "r2_l")


def test_on_a_trace_nothing_is_called_equal_or_different():
    x = 0.4 + np.random.default_rng(0).uniform(-0.4, 0.4, (200, 2)) * np.geomspace(1, 1e-4, 200)[:, None]
    with pytest.warns(UserWarning) as caught:
        found = compare(sample(bowl, 200, 1), (x, bowl(x)), ["r2_l", "skewness"])
    assert any("differ in kind" in str(warning.message) for warning in caught)
    assert found["differs"].isna().all() and found["note"].str.contains("trace").all()
    assert "unknown" in found.attrs["verdict"]


def test_a_dict_gives_a_sample_its_own_arguments():
    x, y = sample(bowl, 100, 1)
    found = compare(
        {"X": x, "y": y, "constraints": x[:, 0] - 0.3},
        {"X": x, "y": -y, "maximize": True, "constraints": x[:, 0] - 0.8},
    )
    assert found.at["con.fsr", "differs"] and found.at["skewness", "difference"] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (np.ones((50, 3)), "the second sample: needs a pair"),
        ((np.eye(50)[:, :3], np.arange(50)), "2 and 3 variables"),
        ({"X": np.eye(2), "Y": [1, 2]}, "unknown argument 'Y'"),
        ({"X": np.eye(2), "objectives": np.eye(2)}, "same objectives"),
    ],
)
def test_what_cannot_be_compared_is_refused(second, message):
    with pytest.raises(elahpc.InputError, match=message):
        compare(sample(bowl, 50, 1), second)
