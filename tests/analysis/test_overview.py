import numpy as np
import pytest

from elahpc import analysis
from elahpc.analysis.sample_size.overview import overview
from elahpc.study.blocks import Block
from tests.analysis.synthetic import planted, results


def row(values, functions=9, instances=1):
    problems = tuple((f"g{number}", k + 1) for number in range(functions) for k in range(instances))
    return overview(results({"a": values}), Block(2, 100, ("a",), problems, 0, 30)).loc["a"]


def test_noise_and_spread_are_those_of_the_report():
    values = planted(np.random.default_rng(1), shape=(9, 1, 1, 2, 30))
    expected = analysis.evidence(results({"a": values}), "noise_ratios").iloc[0]
    assert list(row(values)[["noise", "spread", "noise/spread"]]) == pytest.approx(
        list(expected[["noise", "spread", "ratio"]])
    )
    assert row(values)["noise"] == pytest.approx(0.05, rel=0.15)


def test_one_function_has_the_spread_of_its_instances_and_one_problem_has_none():
    values = planted(np.random.default_rng(1), instance=2.0, shape=(2, 400, 1, 1, 30))
    assert row(values, 1, 400)["spread"] == pytest.approx(2, rel=0.15)
    assert np.isnan(row(values, 1)["spread"]) and row(values, 1)["noise"] > 0


def test_a_spread_at_the_level_of_rounding_is_zero_and_gives_no_ratio():
    generator = np.random.default_rng(1)
    found = row(generator.normal(5, 1, 30) * (1 + 1e-15 * generator.normal(size=(9, 1, 1, 1, 1))))
    assert found["spread"] == 0
    assert found["noise"] > 0.5
    assert np.isnan(found["noise/spread"])
