"""The families on a grid, against flacco's values and against plain twins."""

from itertools import product

import numpy as np
import pytest

import elahpc
from elahpc import InputError
from elahpc.features.grid.grid_family import default_blocks
from tests.features.flacco_reference import REMAINING, read_sample

pytestmark = pytest.mark.filterwarnings("ignore:NaN for")

ON_GRIDS = ["basic", "limo", "cm_angle", "cm_conv", "cm_grad", "gcm", "bt"]
GRIDS = [(name, grid) for name, sample in REMAINING.items() for grid in sample["grids"]]
X, Y = read_sample("f21_d2_i1_n200")


def on_grid(x, y, families, blocks, bounds=(-5, 5), **options):
    requests = [{"family": family, "blocks": blocks, **options} for family in families]
    return elahpc.compute_features(x, y, requests, bounds)


def assert_equals(found, expected):
    expected = {name: np.nan if value is None else value for name, value in expected.items()}
    assert found.to_dict() == pytest.approx(expected, rel=1e-9, abs=1e-12, nan_ok=True)


@pytest.mark.parametrize(("name", "grid"), GRIDS, ids=[f"{name} {grid['blocks']}" for name, grid in GRIDS])
def test_every_value_equals_flacco(name, grid):
    families = dict.fromkeys(key.partition(".")[0] for key in grid["expected"])
    assert_equals(on_grid(*read_sample(name), families, grid["blocks"]), grid["expected"])
    if "cm_conv_diag" in grid:
        found = on_grid(*read_sample(name), ["cm_conv"], grid["blocks"], diag=True)
        assert_equals(found, grid["cm_conv_diag"]["expected"])


def plain_basins(cells, values):
    """Column sums of a high power of the transition matrix, for the attractors, and the uncertain cells."""
    touch = np.abs(cells[:, None] - cells).max(axis=2) <= 1
    drops = touch * np.maximum(0, values[:, None] - values)
    moves = np.where(drops.any(axis=1, keepdims=True), drops, touch & (values[:, None] == values))
    limit = np.linalg.matrix_power(moves / moves.sum(axis=1, keepdims=True), 2**16)
    ends = limit[:, limit.diagonal() > 1e-9]
    return ends.sum(axis=0), np.sum((ends > 1e-13).sum(axis=1) > 1)


@pytest.mark.parametrize("seed", range(12))
def test_the_chain_equals_the_limit_of_its_matrix_on_plateaus_with_holes(seed):
    random = np.random.default_rng(seed)
    dim, blocks = [(1, 40), (2, 11), (3, 5)][seed % 3]
    cells = np.array([cell for cell in product(range(blocks), repeat=dim) if random.random() < 0.7])
    values = np.round(
        np.sin(cells @ random.normal(0, 0.5, (dim, 3))).sum(axis=1) + random.normal(0, 0.2, len(cells))
    )
    found, total = on_grid(cells + 0.5, values, ["gcm"], blocks, (0, blocks)), blocks**dim
    basins, uncertain = plain_basins(cells, values)
    assert found["gcm.min.attractors"] == len(basins)
    assert found["gcm.min.uncertain"] == pytest.approx(uncertain / total)
    for key in ("min", "median", "max"):
        assert found[f"gcm.min.basin_prob.{key}"] == pytest.approx(getattr(np, key)(basins) / total)


def test_a_barrier_tree_worked_by_hand_whatever_the_sign_of_y():
    heights = np.array([0.0, 3, 1, 7, 2])  # 3 joins the first two basins, and 7 those with the third
    for offset in (0, -1000):
        found = on_grid(np.arange(5) + 0.5, heights + offset, ["bt"], 5, (0, 5))
        assert found[["bt.min.levels", "bt.min.leaves", "bt.min.depth"]].tolist() == [2, 3, 7]
        assert found["bt.min.diffs.mean"] == pytest.approx((3 + 2 + 4 + 5) / 4)


def test_an_inner_edge_belongs_to_the_upper_cell_and_the_upper_bound_to_the_last():
    x = np.arange(101.0)  # 29 / 100 * 100 is under 29
    assert on_grid(x, x, ["basic"], 100, (0, 100))["basic.cells_filled"] == 100
    assert on_grid(x, x, ["cm_angle"], 100, (0, 100))["cm_angle.dist_ctr2best.sd"] == pytest.approx(0)


@pytest.mark.parametrize("dim", [20, 60])
def test_many_variables_are_no_obstacle_for_the_occupied_cells(dim):
    x = np.random.default_rng(0).uniform(-5, 5, (50 * dim, dim))
    found = elahpc.compute_features(x, np.sum((x - 1) ** 2, axis=1), ON_GRIDS, (-5, 5))
    of_all_cells = found.filter(regex=r"cm_conv|\.near\.")
    assert {found.attrs["reasons"][name] for name in of_all_cells.index} == {"the grid has too many cells"}
    assert found.filter(regex=r"basic|limo|cm_angle|cm_grad|gcm\.m").notna().all()
    assert found["gcm.min.basin_uncertain.sum"] * 3.0**dim == pytest.approx(len(x))


@pytest.mark.parametrize(
    ("rows", "dim", "blocks"),
    [(5, 2, (1, 1)), (200, 2, (4, 4)), (250, 5, (2, 2, 2, 1, 1)), (6000, 5, (3,) * 5), (10**6, 2, (50, 50))],
)
def test_the_default_grid_leaves_a_cell_rows_enough(rows, dim, blocks):
    assert default_blocks(rows, dim) == blocks


def test_halves_and_a_study_s_subsamples_keep_the_grid_of_their_sample():
    found = elahpc.profile(X, Y, ["basic.cells_total", "cm_grad"], resamples=20, nearest=False)
    assert found.at["basic.cells_total", "value"] == 16
    assert "moves" not in found.at["basic.cells_total", "note"] and found["standard_error"].iloc[1] > 0
    problems, halves = {"suite": "bbob", "functions": 1}, {"scheme": "subsample", "count": 2}
    study = elahpc.Study(features="basic", dims=2, n=100, problems=problems, replicates=halves)
    stored = elahpc.dataset(study).compute(scheduler="sync")
    assert (stored["basic.cells_total"] == 16).all() and (stored["basic.observations"] == 100).all()


def test_a_count_on_which_all_halves_agree_is_not_called_settled():
    found = elahpc.profile(X, X @ [1, 2], "gcm.mean.attractors", resamples=20, nearest=False).iloc[0]
    assert found["value"] == 1 and found[["standard_error", "settled"]].isna().all()
    assert "all halves agree" in found["note"]


@pytest.mark.parametrize("highest", range(2, 12))
def test_integers_lie_within_their_grid(highest):
    table = elahpc.design(variables := {"a": {"low": 0, "high": highest, "integer": True}, "b": (0, 1)}, 60)
    found = elahpc.compute_features(table[["a", "b"]], table["b"], "cm_angle", variables=variables)
    assert found.notna().all()


def test_a_plane_has_one_slope_and_no_correlation_made_of_rounding_noise():
    found = on_grid(X, X @ [3, -4] + 1, ["limo"], 3)
    assert found[["limo.avg_length.reg", "limo.ratio.mean"]].tolist() == pytest.approx([5, 4 / 3])
    assert found.attrs["reasons"]["limo.cor.reg"] == "the slopes do not vary"


def test_basic_gives_y_as_it_was_given():
    ends = ["basic.objective_min", "basic.objective_max", "basic.minimize_fun"]
    found = elahpc.compute_features(X, Y, ends, maximize=True, scale_y="minmax")
    assert found.tolist() == [Y.min(), Y.max(), 0]
    both = elahpc.compute_features(X, None, ends, objectives=np.column_stack([Y, 2 * Y]), maximize=["f2"])
    assert both.filter(like="@f").tolist() == [Y.min(), 2 * Y.min(), Y.max(), 2 * Y.max(), 1, 0]


@pytest.mark.filterwarnings("ignore:X has points outside")
@pytest.mark.parametrize(
    ("family", "blocks", "bounds", "reason"),
    [
        ("cm_angle", 3, (-4, 5), "outside the bounds"),
        ("cm_conv", [2, 5], (-5, 5), "too few blocks"),
        ("cm_conv", 400, (-5, 5), "too many cells"),
        ("limo", 1000, (-5, 5), "no cell holds enough rows"),
        ("bt", 1, (-5, 5), "too few blocks"),
    ],
)
def test_a_grid_that_does_not_suit_gives_its_reason(family, blocks, bounds, reason):
    found = on_grid(X, Y, [family], blocks, bounds)
    assert found.isna().all() and all(reason in text for text in found.attrs["reasons"].values())


def test_blocks_for_other_variables_are_refused_before_anything_runs():
    request = {"family": "gcm", "blocks": [3, 4, 5]}
    with pytest.raises(InputError, match="blocks for 3 variables, and the sample has 2"):
        elahpc.compute_features(X, Y, request)
    with pytest.raises(InputError, match="the sample has 5"):
        elahpc.Study(features=request, dims=[3, 5], n=9, problems={"suite": "bbob"}).plan()
