import numba
import numpy as np
import pytest

from elahpc.kernels.simd import lanes
from elahpc.kernels.simd.lanes import LANES, load, spread, store, where


def exercise(a, b, out, kept):
    x, y = load(a, 0), load(b, 1)
    chosen = ((x < y) & (x > -3)) | (x == spread(a, 0, 5)) | (y <= -4)
    store(where(chosen, 2 * x + y, 1 / y - 1), out, 0)
    store(lanes.sqrt(lanes.maximum(x * x, 0.5)) + lanes.minimum(x, lanes.full(b[0, 0])), out, 1)
    lanes.append(x, chosen, kept, 2)
    return lanes.total(x), lanes.least(y), lanes.count(chosen)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_compiled_vectors_do_what_their_numpy_bodies_do(dtype):
    a, b = np.random.default_rng(0).normal(0, 3, (2, 2, LANES)).astype(dtype)
    found = []
    for function in (exercise, numba.njit(exercise)):
        out, kept = np.zeros((2, LANES), dtype), np.zeros(2 + LANES, dtype)
        found.append(np.concatenate([function(a, b, out, kept), out.ravel(), kept]))
    np.testing.assert_allclose(*found, rtol=1e-5)


def test_exp_has_ten_digits_down_to_its_floor():
    @numba.njit
    def exponentiate(values):
        for line in range(len(values)):
            store(lanes.exp(load(values, line)), values, line)

    values = np.append(np.linspace(-110, 0, 100 * LANES - 1), -np.inf).reshape(-1, LANES)
    expected = np.exp(np.maximum(values, -100))
    exponentiate(values)
    np.testing.assert_allclose(values, expected, rtol=2e-11)


@pytest.mark.parametrize("rows", [1, 16, 35])
def test_tiles_hold_the_rows_then_the_padding_from_a_cache_line_on(rows):
    table = np.arange(rows * 3.0).reshape(rows, 3)
    tiles = lanes.tiled(table, -1)
    np.testing.assert_array_equal(tiles.mT.reshape(-1, 3), [*table, *[[-1] * 3] * (-rows % LANES)])
    assert tiles.ctypes.data % 64 == 0
