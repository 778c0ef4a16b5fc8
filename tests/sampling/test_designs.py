import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import qmc

from elahpc.sampling.designs import DESIGNS, draw_design
from elahpc.sampling.schemes import replicate_counts


@given(st.integers(1, 200), st.integers(1, 12), st.integers(0, 2**40))
def test_a_latin_hypercube_has_one_point_in_every_slice_of_every_variable(rows, dim, seed):
    slices = np.floor(draw_design("lhs", rows, dim, seed) * rows)
    assert (np.sort(slices, axis=0) == np.arange(rows)[:, None]).all()


@pytest.mark.parametrize("name", DESIGNS)
def test_a_design_depends_on_its_seed_and_replicate_alone(name):
    first = draw_design(name, 64, 3, seed=1)
    assert first.shape == (64, 3) and first.min() >= 0 and first.max() < 1
    assert (first == draw_design(name, 64, 3, seed=1)).all()
    assert not np.isin(first, [draw_design(name, 64, 3, 2), draw_design(name, 64, 3, 1, replicate=1)]).any()


def test_sobol_is_more_even_than_a_latin_hypercube_and_that_than_uniform_points():
    sobol, lhs, uniform = (
        qmc.discrepancy(draw_design(name, 512, 3, 1)) for name in ("sobol", "lhs", "uniform")
    )
    assert sobol < lhs < uniform


def test_a_bootstrap_leaves_out_one_row_in_e_and_a_subsample_repeats_none():
    bootstrap = replicate_counts("bootstrap", 20_000, 2, seed=1, replicate=0)
    assert bootstrap.sum() == 20_000
    assert np.mean(bootstrap == 0) == pytest.approx(1 / np.e, abs=0.01)
    subsample = replicate_counts("subsample", 1000, 2, seed=1, replicate=0, fraction=0.3)
    assert np.bincount(subsample).tolist() == [700, 300]
