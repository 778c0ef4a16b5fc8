import numpy as np
import pytest
from scipy import stats

from elahpc.analysis.sample_size.overview import overview
from elahpc.study.blocks import Block
from tests.analysis.synthetic import planted, results

PROBLEMS = tuple((f"g{number}", 1) for number in range(9))


def line(values):
    return overview(results({"a": values}), Block(2, 100, ("a",), PROBLEMS, 0, 30)).loc["a"]


def test_noise_is_set_beside_the_robust_spread_between_problems():
    values = planted(np.random.default_rng(1), shape=(9, 1, 1, 1, 30))
    spread = stats.iqr(np.median(values, axis=-1), scale="normal")
    noise = np.median(values.std(axis=-1, ddof=1))
    assert line(values)["noise/spread"] == pytest.approx(noise / spread, rel=1e-4)


def test_a_spread_at_the_level_of_rounding_is_zero_and_gives_no_ratio():
    generator = np.random.default_rng(1)
    found = line(generator.normal(5, 1, 30) * (1 + 1e-15 * generator.normal(size=(9, 1, 1, 1, 1))))
    assert found["spread"] == 0
    assert found["noise"] > 0.5
    assert np.isnan(found["noise/spread"])
