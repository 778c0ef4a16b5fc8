import numpy as np
import pytest
from scipy import stats

from elahpc import analysis
from tests.analysis.synthetic import results

SIZES = [50, *range(100, 1001, 100)]
MEANS = stats.norm.ppf((np.arange(100) + 0.5) / 100).reshape(-1, 1, 1, 1, 1)


def series(true_size, repeats, power=0.5, shared=0.0):
    """Noise is a tenth of the spread at `true_size`; `shared` of it is common to all functions."""
    generator = np.random.default_rng(true_size)
    scale = 0.1 * stats.iqr(MEANS, scale="normal") * (true_size / np.array(SIZES)[:, None]) ** power
    features = {}
    for repeat in range(repeats):
        own, common = generator.normal(size=(100, 1, 1, 11, 30)), generator.normal(size=(11, 30))
        features[f"repeat{repeat}"] = MEANS + scale * (np.sqrt(1 - shared) * own + np.sqrt(shared) * common)
    return results(features, sizes=SIZES, scheme="independent")


@pytest.mark.parametrize(
    "true_size, power, basis, tolerance",
    [(140, 0.5, "interpolated", 0.1), (450, 1, "interpolated", 0.05), (3000, 0.5, "extrapolated", 0.4)],
)
def test_the_true_size_is_found_and_repeats(true_size, power, basis, tolerance):
    table = analysis.sizes_for_precision(series(true_size, 14, power))
    assert set(table["basis"]) == {basis}
    assert table["size"].median() == pytest.approx(true_size, rel=tolerance / 3)
    np.testing.assert_allclose(table["size"], true_size, rtol=tolerance)
    assert ((table["low"] <= true_size) & (true_size <= table["high"])).mean() >= 0.85


def test_the_interval_allows_for_noise_that_all_functions_share():
    table = analysis.sizes_for_precision(series(140, 14, shared=0.7))
    assert ((table["low"] <= 140) & (table["high"] >= 140)).mean() >= 0.85


def test_features_that_never_settle_or_already_have_are_marked():
    noise = np.random.default_rng(1).normal(size=(100, 1, 1, 11, 30))
    features = {"flat": MEANS + 0.5 * noise[..., :1, :], "exact": MEANS + 0 * noise, "blind": noise[:1]}
    table = analysis.sizes_for_precision(results(features, sizes=SIZES)).set_index("feature")
    assert table["basis"].to_dict() == {"flat": "not falling", "exact": "smallest size", "blind": "no spread"}
    assert list(table["size"]) == [np.inf, 50, np.inf]


def test_one_wild_function_does_not_move_the_ratio():
    calm = series(140, 1)
    wild = calm.copy(deep=True)
    wild["repeat0"][-1] *= 1e30
    np.testing.assert_allclose(
        analysis.evidence(wild, "noise_ratios")["ratio"],
        analysis.evidence(calm, "noise_ratios")["ratio"],
        rtol=0.02,
    )
