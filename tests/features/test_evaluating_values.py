"""The families that call the function, against flacco, pflacco and SALib, and against plain twins."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import gaussian_kde, moment

import elahpc
from elahpc.features.evaluating import network
from elahpc.features.families import length_scale
from tests.features.flacco_reference import EVALUATING, read_sample
from tests.features.formulas import FORMULAS, Recorded

pytestmark = pytest.mark.filterwarnings("ignore:NaN for")

CASES = EVALUATING["cases"]
SEEDS = range(10)


def runs(case, family, seeds=SEEDS, function=None, **options):
    x, formula = read_sample(CASES[case]["x_from"])[0], FORMULAS[case.rpartition("_")[0]]
    request, given = {"family": family, **options}, {"function": function or formula, "batch": True}
    return [elahpc.compute_features(x, formula(x), request, (-5, 5), seed=seed, **given) for seed in seeds]


def is_noise(case, name):
    """The last bits of the searches' end points decide the first three. The mean of the slope's y is 0."""
    has_one_optimum = case.startswith(("sphere", "slope", "rosenbrock_d2"))
    return (
        "basin_sizes" in name
        or (has_one_optimum and "best2mean" in name)
        or (
            case.startswith("slope") and name.endswith(("n_loc_opt.abs", "n_loc_opt.rel", "fitness_variance"))
        )
    )


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(
    "family", ["ela_conv", "ela_local", "hill_climbing", "gradient", "length_scale", "sobol_indices", "lon"]
)
def test_the_mean_of_ten_runs_lies_within_the_spread_of_the_reference(case, family):
    reference = CASES[case][family]
    expected = reference["values"] | (
        CASES[case]["sobol_indices_saltelli"]["values"] if "sobol" in family else {}
    )
    found = runs(case, family, **reference["options"])
    for key, value in expected.items():
        name = found[0].index[-1] if key.endswith(("function_eval", "evaluations")) else key
        ours = np.array([one[name] for one in found])
        mean, deviation = (value, 0) if np.ndim(value) == 0 else (value[0], value[1] or 0)
        # R's solver is an earlier version, so only the mean of its counts compares.
        is_count_of_r = name.startswith("ela_local") and "evals" in name
        if mean is None or is_noise(case, name) or (is_count_of_r and not name.endswith(("mean", "evals"))):
            continue
        floor = (0.15 if is_count_of_r else 0.02) * abs(mean) + 1e-6
        # One number is from one design, which varies as ours do.
        spread = max(deviation, ours.std(ddof=1)) if np.ndim(value) else 2 * ours.std(ddof=1)
        assert abs(ours.mean() - mean) <= 1.8 * spread + floor, (name, ours.mean(), ours.std(), value)


@pytest.mark.parametrize("case", CASES)
def test_derivatives_equal_flacco_but_for_the_noise_of_the_hessian(case):
    (found,) = runs(case, "ela_curv", [1])
    for name, value in CASES[case]["ela_curv"]["values"].items():
        if "grad" in name:
            assert found[name] == pytest.approx(value, rel=1e-5, abs=1e-7), name
        elif "hessian" in name and not case.startswith(("slope", "sphere")):
            assert found[name] == pytest.approx(value, rel=0.02 if case.endswith("5") else 1e-4), name


def test_derivatives_at_a_bound_are_right():
    def bowl(x):
        return x[0] ** 2 + 4 * x[1] ** 2

    x = np.array([[5.0, -5], [-5, 4.9999]])
    found = elahpc.compute_features(x, bowl(x.T), "ela_curv", (-5, 5), function=bowl)
    assert found["ela_curv.grad_norm.max"] == pytest.approx(np.hypot(10, 40), rel=1e-7)
    assert found[["ela_curv.hessian_cond.min", "ela_curv.hessian_cond.max"]].tolist() == pytest.approx(
        [4, 4], 1e-4
    )


def test_a_cut_height_counts_the_optima_that_the_published_cut_cannot():
    counts = {
        (case, cut): runs(case, "ela_local", [1], cut_height=cut)[0]["ela_local.n_loc_opt.abs"]
        for case in ("sphere_d2", "styblinski_tang_d2")
        for cut in (None, 0.01)
    }
    assert list(counts.values()) == [90, 1, 90, 4]


@pytest.mark.parametrize("seed", range(4))
def test_length_scales_equal_those_of_all_pairs_and_an_exact_density(seed, monkeypatch):
    places, entropy = [], length_scale._entropy
    monkeypatch.setattr(length_scale, "_entropy", lambda *given: places.append(given) or entropy(*given))
    recorded = Recorded(FORMULAS["rastrigin"])
    (found,) = runs("rastrigin_d2", "length_scale", [seed], recorded, budget_factor_per_dim=25)
    distances = pdist(recorded.points)
    slopes = pdist(recorded.function(recorded.points)[:, None])[distances > 0] / distances[distances > 0]
    density = gaussian_kde(slopes)
    shares = density(places[0][1] / places[0][2] * np.sqrt(density.covariance.item()))
    shares = shares[shares > 0] / shares.sum()
    assert found.iloc[0] == pytest.approx(-shares @ np.log2(shares), abs=1e-3)
    assert found.iloc[1:6].tolist() == pytest.approx(
        [slopes.mean(), slopes.std(ddof=1), *moment(slopes, [2, 3, 4])]
    )


def test_a_network_is_merged_and_measured_as_in_pflacco():
    example = EVALUATING["lon_example"]
    merged = network.merged(example["node_f"], example["edges_in_order"], 1e-5)
    nodes = [[node, value, merged.neutrality[node]] for node, value in merged.values.items()]
    assert nodes == example["nodes_id_fval_neutrality"]
    assert [[*edge, weight] for edge, weight in merged.weights.items()] == example[
        "edges_source_target_weight"
    ]
    found = network.measures(merged, example["f_opt"])
    assert {f"lon.{name}": value for name, value in found.items()} == pytest.approx(example["values"])


def test_a_cycle_in_a_network_ends_the_search_for_paths():
    ring = network.Network(
        dict(enumerate([0.0, 1, 2, 3])), dict.fromkeys(range(4), 1), {(0, 1): 1, (1, 2): 1, (2, 0): 1}
    )
    assert network.measures(ring, 0)["global_funnel_strength_norm"] == 3 / 4


def test_an_optimum_is_the_earliest_node_within_the_tolerance_on_every_axis():
    x = np.random.default_rng(0).random((300, 3)) * 6e-5
    nodes = []
    for point in x:
        nodes += [] if any(np.abs(point - node).max() < 1e-5 for node in nodes) else [point]
    assert network.linked(iter([(x, x[:, 0])]))[0] == [node[0] for node in nodes]
