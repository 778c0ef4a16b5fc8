import numpy as np
import pytest

from elahpc import InputError, analysis
from elahpc.analysis.statistics.levene import count_beyond
from tests.analysis.synthetic import reference_cases

CASES = reference_cases("levene_trend")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_both_forms_equal_lawstat(case):
    options = {"centre": case["arguments"]["location"], "tail": case["arguments"]["tail"]}
    plain = analysis.levene_trend(case["groups"], **options)
    np.testing.assert_allclose(plain, [case["correlation"], case["t_statistic"], case["p_plain"]], rtol=1e-9)
    p = case["bootstrap"]["p"]
    resampled = analysis.levene_trend(case["groups"], resamples=10_000, **options)
    assert resampled.pvalue == pytest.approx(p, abs=6 * np.sqrt(p * (1 - p) / 10_000) + 0.001)
    draws, groups = np.array(case["replay"]["indices"]), list(map(np.array, case["groups"]))
    assert count_beyond(groups, plain.statistic, draws, **options) / len(draws) == case["replay"]["p"]


@pytest.mark.parametrize("resamples", [0, 200])
def test_groups_that_are_constant_up_to_rounding_are_not_rejected(resamples):
    noise = np.random.default_rng(1).normal(size=30)
    assert analysis.levene_trend([1 + 1e-14 * noise, np.ones(30)], resamples=resamples).pvalue == 1


def test_nearly_constant_groups_can_be_resampled():
    groups = [[1, 1, 1] + [0] * 27, [0] * 30]
    assert analysis.levene_trend(groups).pvalue == pytest.approx(0.039, abs=0.001)
    assert analysis.levene_trend(groups, resamples=2000).pvalue < 0.1


def test_runs_that_are_not_finite_are_dropped_and_scale_is_ignored():
    first, second = np.array(CASES[0]["groups"])
    pvalue = analysis.levene_trend([[*1e200 * first, np.nan], [np.inf, *1e200 * second]]).pvalue
    assert pvalue == pytest.approx(CASES[0]["p_plain"])
    assert np.isnan(analysis.levene_trend([[1, np.nan, 2], second]).pvalue)


def test_bad_input_is_named():
    with pytest.raises(InputError, match="two groups"):
        analysis.levene_trend([[1, 2, 3]])
    with pytest.raises(InputError, match="did you mean 'left'"):
        analysis.levene_trend(CASES[0]["groups"], tail="lft")
