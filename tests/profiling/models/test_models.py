"""The parts of the models, each against something that does not share their code."""

import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

from elahpc.features.user_input.user_sample import UserSample
from elahpc.profiling.models.descent import lowest_pass, straight_path
from elahpc.profiling.models.flexible import _likeliest
from elahpc.profiling.models.landscape import Landscape
from elahpc.profiling.models.points import Points
from elahpc.profiling.models.scales import Scale
from elahpc.profiling.preparation import Treatment, prepare


def landscape(x, y):
    return Landscape.of(Points.of(prepare(UserSample.of(x, y), Treatment()), np.arange(len(y)), 1), y)


def rough(x):
    return np.sin(7 * x[:, 0] * x[:, 1]) + np.abs(x[:, 2] - 0.3) + 3 * (x[:, 0] > 0.6)


def test_the_error_of_every_model_is_its_error_on_a_fresh_sample():
    x, fresh = np.split(np.random.default_rng(0).random((3300, 3)), [300])
    x[:2] = [[0], [1]]  # so that the models' coordinates are these
    found = landscape(x, rough(x))
    assert len({model.name for model in found.models}) == 7
    for model in found.models:
        target = model.scale(rough(fresh) / found.unit)
        assert 0.5 < model.unexplained / np.mean((model(fresh) - target) ** 2) < 2, model.name


def test_repeats_of_a_point_cannot_vouch_for_each_other():
    x = np.random.default_rng(0).random((60, 3)).repeat(5, axis=0)
    assert landscape(x[:, :2], x[:, 2]).best.unexplained > 0.8


def test_the_lengths_are_those_that_scikit_learn_finds():
    random = np.random.default_rng(0)
    x = random.random((100, 2))
    y = np.sin(8 * x[:, 0]) * np.cos(3 * x[:, 1]) + random.normal(0, 0.1, 100)
    kernel = (
        GaussianProcessRegressor(ConstantKernel() * RBF([0.3, 0.3]) + WhiteKernel(0.01)).fit(x, y).kernel_
    )
    lengths, nugget = _likeliest(x, np.arange(2), y)
    assert lengths == pytest.approx(kernel.k1.k2.length_scale, rel=0.05)
    assert nugget == pytest.approx(kernel.k2.noise_level / kernel.k1.k1.constant_value, rel=0.2)


@pytest.mark.parametrize("bend", [np.exp, np.log, np.sqrt, np.tanh, lambda s: -1 / s, lambda s: s**5])
def test_a_scale_undoes_an_increasing_function(bend):
    x = np.random.default_rng(0).random((300, 3))
    y = bend(total := 0.1 + x.sum(axis=1))
    scale = Scale.raw(y).best_for(y, np.column_stack([np.ones(300), x]))
    assert np.corrcoef(scale(y), total)[0, 1] > 0.9999
    assert scale.inverse(scale(y)) == pytest.approx(y, abs=1e-3 * np.ptp(y))


def test_a_path_sinks_into_a_curved_valley_but_not_below_a_pass():
    points = landscape(x := np.random.default_rng(0).random((50, 2)), x[:, 0]).points

    def valley(x):
        return (
            20 * (x[..., 1] - 4 * (x[..., 0] - 0.5) ** 2) ** 2
            + 0.5 * np.cos(np.pi * (x[..., 0] - 0.5) / 0.8) ** 2
        )

    path = straight_path(np.array([0.1, 0.64]), np.array([0.9, 0.64]))
    assert valley(path).max() > 8
    assert valley(lowest_pass(valley, points, path, 0)) == pytest.approx(0.5, abs=0.05)
