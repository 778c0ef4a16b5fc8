import numpy as np
import pytest
from scipy.optimize import minimize

from elahpc.features.evaluating.evaluating_family import Run
from elahpc.features.evaluating.function import Budget, Function
from elahpc.features.evaluating.searches import Searches, Solver
from tests.features.formulas import FORMULAS

FUNCTIONS = FORMULAS | {"least beyond a face": lambda x: np.sum((np.cumsum(x, axis=-1) - 9) ** 2, axis=-1)}


def searched(function, starts, box, options):
    run = Run("", Function(None, box, Budget()), function, box, starts, None, None)
    return Searches(run, Solver({"options": options}), starts).finish()


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize(
    ("dim", "options"), [(2, {}), (6, {}), (4, {"maxcor": 2, "maxiter": 6}), (3, {"maxfun": 9})]
)
def test_searches_end_where_scipy_s_do_after_as_many_calls(name, dim, options):
    box = np.column_stack([np.full(dim, -5.0), np.linspace(5, 2, dim)])
    starts = np.random.default_rng(dim).uniform(*box.T, (20, dim))
    ends = searched(FUNCTIONS[name], starts, box, options)
    theirs = [minimize(FUNCTIONS[name], start, bounds=box, options=options) for start in starts]
    is_plane = name == "slope"  # its curvature is rounding noise, so the paths to the corner differ
    if not (is_plane and options):
        np.testing.assert_allclose(ends.x, [one.x for one in theirs], atol=1e-3)
    assert ends.calls.sum() == pytest.approx(sum(one.nfev for one in theirs), rel=0.15 if is_plane else 0.05)
    assert np.array_equal(ends.y, FUNCTIONS[name](ends.x))


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_a_search_of_noise_kinks_or_extreme_values_ends_inside_and_no_higher(scale):
    box, starts = np.array([[-1.0, 1], [0, 1e-9], [1e12, 2e12]]), np.random.default_rng(0).random((30, 3))
    starts = box[:, 0] + starts * np.ptp(box, axis=1)
    for shape in (
        lambda x: np.sin(1e13 * x[:, 0]),
        lambda x: np.abs(x[:, 0]),
        lambda x: np.floor(9 * x[:, 0]),
    ):
        ends = searched(lambda x, shape=shape: scale * shape(x), starts, box, {})
        assert (ends.x >= box[:, 0]).all() and (ends.x <= box[:, 1]).all()
        assert (ends.y <= scale * shape(starts)).all()
