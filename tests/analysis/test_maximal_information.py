import numpy as np
import pytest

from elahpc import InputError, analysis
from tests.analysis.synthetic import reference_cases


@pytest.mark.parametrize("case", reference_cases("mic"), ids=lambda case: case["name"])
def test_mic_equals_minepy(case):
    assert analysis.mic(case["x"], case["y"]) == pytest.approx(case["mic"], abs=1e-10)


@pytest.mark.parametrize("points", [4, 17, 90])
def test_only_ranks_matter_and_a_constant_gives_zero(points):
    x, y = np.random.default_rng(points).integers(9, size=(2, points))
    assert analysis.mic(x, y) == pytest.approx(analysis.mic(np.exp(y), x**3))
    assert analysis.mic(x, np.ones(points)) == 0


def test_nan_and_unequal_lengths_are_refused():
    with pytest.raises(InputError, match="position 2"):
        analysis.mic([1, 2, np.nan, 4], [1, 2, 3, 4])
    with pytest.raises(InputError, match="equal length"):
        analysis.mic([1, 2, 3, 4, 5], [1, 2, 3, 4])
