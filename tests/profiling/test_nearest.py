import numpy as np
import pytest

import elahpc
from benchmarks.nearest import trial
from elahpc.profiling.nearest import resemblance
from elahpc.sampling.designs import draw_design

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.usefixtures("cec")
def test_unseen_instances_in_other_units_find_their_function():
    first, among_three, none_near, _ = trial("lhs", 5, 500, number=99)
    assert first >= 0.75 and among_three >= 0.9 and none_near <= 0.05


def test_units_and_the_direction_of_y_leave_the_distances_alone():
    unit = draw_design("uniform", 150, 3, 4)
    y = elahpc.problem("bbob.f12", 3, 40)(10 * unit - 5)
    plain = elahpc.profile(unit, y, resamples=0).attrs
    other = elahpc.profile(unit * [1e-3, 7, 1e4] + 2, 5 - 1e-3 * y, maximize=True, resamples=0).attrs
    assert len(plain["nearest"]) == 24 and plain["nearest"][0]["name"] == "Bent cigar"
    for ours, theirs in list(zip(plain["nearest"], other["nearest"], strict=True))[:3]:
        assert ours["function"] == theirs["function"] and ours["function"] in plain["resembles"]
        assert ours["distance"] == pytest.approx(theirs["distance"], rel=0.05)


def test_a_landscape_like_none_of_them_is_said_to_be_so():
    unit = draw_design("lhs", 300, 3, 1)
    found = resemblance(unit, -np.exp(6 * unit[:, 0] * unit[:, 1]))
    assert found.verdict.startswith("No BBOB function is near") and not found.table["near"].any()


@pytest.mark.parametrize(("rows", "dim", "slope"), [(100, 1, 1), (20, 2, 1), (100, 41, 1), (100, 2, 0)])
def test_what_cannot_be_compared_says_why(rows, dim, slope):
    unit = draw_design("lhs", rows, dim, 1)
    found = resemblance(unit, slope * unit[:, 0])
    assert found.table.empty and "it needs 2 to 40 variables" in found.verdict
