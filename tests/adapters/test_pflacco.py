"""`elahpc.pflacco` against what pflacco 1.2.2 gave for the same calls."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

from benchmarks import pflacco_calls
from benchmarks.drop_in import KEPT, differing
from benchmarks.pflacco_calls import sample, wells
from elahpc import InputError, RunError
from elahpc.pflacco import classical_ela_features as classical
from elahpc.pflacco import local_optima_network_features as lon
from elahpc.pflacco import misc_features as misc
from elahpc.pflacco.sampling import create_initial_sample

PFLACCO = json.loads(KEPT.read_text())
CASES = pflacco_calls.cases("elahpc.pflacco")
X, Y = sample(200, 2)

# The keys whose values docs/pflacco.md lists as pflacco's bugs, by a part of their names
BUGS = {
    "dispersion, minkowski": "disp",
    "limo, sparse cells": "limo",
    "cm_conv": "cm_conv",
    "ela_conv": "lin_prob",
    "ela_curv": "ela_curv",
    "ela_local": "basin_sizes",
    "length_scale": "length_scale",
    "sobol_indices": "sobol_indices",
    "sobol": "x",
}
# Those that take other random numbers, or follow the last bits of a search
TOLERANCES = {
    "ela_conv": 0.04,
    "gradient": 0.01,
    "sobol_indices": 0.15,
    "ela_local": 0.08,
    "hill_climbing": 0.01,
}


def test_the_signatures_are_pflacco_s():
    assert pflacco_calls.signatures("elahpc.pflacco") == PFLACCO["signatures"]
    assert len(PFLACCO["signatures"]) == 22


@pytest.mark.parametrize("case", PFLACCO["values"])
def test_keys_order_and_values_are_pflacco_s_but_for_its_bugs(case):
    ours, theirs = CASES[case](), PFLACCO["values"][case]
    assert list(ours) == list(theirs)
    others = differing(ours, theirs, TOLERANCES.get(case, 1e-7))
    assert bool(others) == (case in BUGS) and all(BUGS[case] in key for key in others), others


def test_the_norm_of_the_dispersion_holds_for_the_whole_sample_too():
    found, best = classical.calculate_dispersion(X, Y, [0.2], "minkowski", 3), X[np.quantile(Y, 0.2) >= Y]
    part, whole = (pdist(points, "minkowski", p=3) for points in (best, X))
    assert found["disp.ratio_mean_20"] == pytest.approx(part.mean() / whole.mean())
    assert found["disp.diff_median_20"] == pytest.approx(np.median(part) - np.median(whole))


def test_pandas_objects_are_taken_by_position_and_left_as_they_are():
    table, y = pd.DataFrame(X, columns=["a", "b"], index=range(200, 0, -1)), pd.Series(Y)
    assert not differing(classical.calculate_ela_meta(table, y), classical.calculate_ela_meta(X, y))
    assert list(table.columns) == ["a", "b"]


def test_the_global_seed_governs_a_call_without_one():
    def results(seed):
        np.random.seed(seed)  # noqa: NPY002
        first = create_initial_sample(2, sample_type="sobol").iat[0, 0]
        return first, misc.calculate_length_scales_features(wells, 2, -5, 5, 5)["length_scale.mean"]

    assert results(1) == results(1) and not set(results(1)) & set(results(2))


def test_a_grid_that_pflacco_refuses_by_default_is_computed():
    found = classical.calculate_cm_angle(*sample(250, 5), -5, 5)
    assert np.isfinite(list(found.values())).all()
    assert set(classical.calculate_limo(X, Y, -5, 5, 500).values()) == {None}


def test_other_arguments_for_the_solver_reach_scipy():
    calls = []

    def gradient(x):
        calls.append(x)
        return 2 * x**3 - 16 * x + 2.5

    given = {"method": "TNC", "jac": gradient}
    nodes, edges = lon.compute_local_optima_network(wells, 2, -5, 5, 1, 4, 3, 9, minimizer_kwargs=given)
    assert calls and list(given) == ["method", "jac"]
    assert nodes["fval"].min() == pytest.approx(-78.3323314) and set(edges["target"]) <= set(nodes["id"])


def test_a_missing_value_comes_with_its_reason():
    with pytest.warns(UserWarning, match="NaN for ela_meta.lin_simple.adj_r2.*y is constant"):
        assert np.isnan(classical.calculate_ela_meta(X, 0 * Y)["ela_meta.lin_simple.adj_r2"])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: classical.calculate_pca(X, Y[1:]), InputError, "200 rows but y has 199"),
        (lambda: classical.calculate_nbc(X, np.where(Y > 0, np.nan, Y)), InputError, "y is not finite"),
        (lambda: classical.calculate_limo(X, Y, [0, 0, 0], 5), InputError, "a list of 2"),
        (lambda: classical.calculate_cm_grad(X, Y, 5, -5), InputError, "low < high"),
        (lambda: classical.calculate_ela_level(X[:50], Y[:50]), InputError, "too few for 10 folds"),
        (lambda: classical.calculate_ela_level(X, Y, interface_mda_from_R=True), NotImplementedError, "MDA"),
        (lambda: classical.calculate_ela_local(X[:9], Y[:9], wells, 2, -5, 5), ValueError, "too few rows"),
        (lambda: classical.calculate_ela_curvate(X, Y, wells, 3, -5, 5), InputError, "X has 2 columns"),
        (lambda: misc.calculate_fitness_distance_correlation(X[:9], Y[:9]), InputError, "fewer than 2"),
        (lambda: misc.calculate_gradient_features(lambda x: np.nan, 2, 0, 1), RunError, "no finite value at"),
        (lambda: misc.calculate_gradient_features(lambda x: x, 2, 0, 1), RunError, "one number.*not 2"),
        (lambda: misc.calculate_gradient_features(wells, 0, 0, 1), InputError, "dim must be at least 1"),
        (lambda: create_initial_sample(2, -1), InputError, "cannot have -1 points"),
        (lambda: create_initial_sample(2, sample_type="halton"), ValueError, "unknown sample_type"),
    ],
)
def test_wrong_input_names_its_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()
