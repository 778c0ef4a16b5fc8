import json
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import elahpc
from benchmarks import plain_mo
from benchmarks.objectives import dtlz2
from elahpc.features.pareto import limits
from elahpc.kernels.pareto.dominance import dominance_ranks
from elahpc.kernels.pareto.hypervolume import hypervolume
from elahpc.kernels.pareto.support import supported

pytestmark = pytest.mark.filterwarnings("ignore:NaN for")

DATA = Path(__file__).parents[1] / "data" / "multiobjective"
CASES = json.loads((DATA / "expected.json").read_text(encoding="utf-8"))["cases"]


def mo(x, *objectives, **keys):
    found = elahpc.compute_features(x, features="mo", objectives=np.column_stack(objectives), **keys)
    found.attrs["reasons"] = {name[3:]: why for name, why in found.attrs["reasons"].items()}
    return found.rename(lambda name: name[3:])


def assert_equal_values(found, expected):
    for name, value in expected.items():
        tolerance = {"abs": 1e-3} if name.endswith("_cor_neig") else {"rel": 1e-9}
        assert found[name] == pytest.approx(np.nan if value is None else value, nan_ok=True, **tolerance), (
            name
        )


@pytest.mark.parametrize("case", CASES)
def test_values_equal_the_reference(case):
    table, expected = (
        pd.read_csv(DATA / f"{case}.csv"),
        CASES[case].get("mo", {}) | CASES[case].get("con", {}),
    )
    x, f, g = (table.filter(regex=f"^{letter}") for letter in "xfg")
    given = {"objectives": f} if f.shape[1] > 1 else {"y": f.iloc[:, 0]}
    found = elahpc.compute_features(
        x, features=list(expected), bounds=CASES[case]["bounds"], constraints=g if g.size else None, **given
    )
    assert len(expected) >= 11
    assert_equal_values(found, expected)


@pytest.mark.parametrize(
    ("dim", "objectives", "digits"), [(1, 2, 9), (3, 2, 1), (4, 3, 9), (5, 4, 9), (6, 5, 9)]
)
def test_values_equal_the_plain_twin(dim, objectives, digits):
    random = np.random.default_rng(dim)
    x = random.random((40, dim))
    f = np.round(
        np.sin(3 * x @ random.normal(size=(dim, objectives))) + random.random((40, objectives)), digits
    )
    expected = plain_mo.plain_mo(x, f)
    if digits == 1:  # rounding splits the many ties in these
        expected = {name: value for name, value in expected.items() if not name.endswith("_cor_neig")}
    assert_equal_values(elahpc.compute_features(x, None, "mo", (0, 1), objectives=f), expected)


@pytest.mark.parametrize("objectives", [2, 3, 4, 5])
def test_ranks_volumes_and_support_hold_on_coarse_points_with_ties_repeats_and_flat_faces(objectives):
    for seed in range(12):
        random = np.random.default_rng(seed)
        steps = random.choice([2, 4, 8])
        points = random.integers(steps + 1, size=(random.integers(1, 60), objectives)) / steps
        points = points[points.sum(axis=1) >= min(objectives / 2 - 0.3, points.sum(axis=1).max())]
        ranks = dominance_ranks(points)
        assert ranks.tolist() == plain_mo.ranks_of(plain_mo.dominance(points)).tolist()
        front = points[ranks == 0]
        assert supported(front).tolist() == plain_mo.supported(front).tolist()
        assert hypervolume(front[:14]) == pytest.approx(plain_mo.hypervolume(front[:14]), abs=1e-12)


def test_fronts_of_known_shape():
    n = 201
    t = np.linspace(0, 1, n)
    agreeing = {"f_cor": 1, "hv": 1, "supp_n": 1, "nd_n": 1 / n, "rank_max": n - 1, "rank_avg": (n - 1) / 2}
    assert_equal_values(mo(t, t, t), agreeing | {"rank_ent": np.log2(n), "inc_avg_neig": 0, "fdc": None})
    ones = dict.fromkeys(
        ["nd_n", "plo_n", "supp_n", "inc_avg_neig", "lnd_avg_neig", "lsupp_avg_neig", "eval_aws"], 1
    )
    opposed = {"f_cor": -1, "rank_ent": 0, "length_aws": 0, "hv": (n - 2) / (2 * n - 2), "sup_cor_neig": None}
    assert_equal_values(mo(t, t, 1 - t), ones | opposed)
    assert mo(t, t, 1 - t**2)[["supp_n", "hv"]].tolist() == pytest.approx([2 / n, 1 / 3], abs=3e-3)
    assert mo(t, t, (1 - t) ** 2)[["supp_n", "hv"]].tolist() == pytest.approx([1, 2 / 3], abs=3e-3)


def test_noise_gives_what_chance_does():
    random, harmonic = np.random.default_rng(0), np.cumsum(1 / np.arange(1, 501))
    means = pd.concat(
        [mo(random.random((500, 4)), random.random((500, 2))) for _ in range(30)], axis=1
    ).T.mean()
    expected = {
        "sup_avg_neig": 0.25,
        "inf_avg_neig": 0.25,
        "slo_n": 1 / 5,
        "plo_n": harmonic[4] / 5,
        "f_cor": 0,
    }
    assert means[list(expected)].tolist() == pytest.approx(list(expected.values()), abs=0.02)
    assert means["nd_n"] == pytest.approx(harmonic[-1] / 500, rel=0.2)


def test_neither_the_order_of_the_objectives_nor_their_units_or_signs_matter():
    x = np.random.default_rng(1).random((150, 4))
    a, b, c = dtlz2(x).T
    assert_equal_values(mo(x * [1, 50, 1e-3, 2] + 3, 1e200 * c, 4 * a - 9, -b, maximize="f3"), mo(x, a, b, c))


def test_ten_times_the_rows_take_about_ten_times_the_memory():
    peaks = []
    for rows in (600, 600, 6000):
        x = np.random.default_rng(1).random((rows, 6))
        tracemalloc.start()
        mo(x, dtlz2(x))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 15 * peaks[1] and peaks[2] < 6000**2


def test_what_cannot_be_computed_says_why(monkeypatch):
    x = np.random.default_rng(2).random((60, 2))
    many = mo(x, np.random.default_rng(3).random((60, 6))).attrs["reasons"]
    beyond = {"hv", "supp_n", "lsupp_avg_neig", "lsupp_cor_neig", "nhv_avg_neig", "nhv_cor_neig"}
    assert {name for name, why in many.items() if "too many objectives" in why} == beyond
    assert set(mo(x[:2], x[:2]).attrs["reasons"].values()) == {"too few rows"}
    assert "its own point" in mo(x.repeat(3, 0), x.repeat(3, 0)).attrs["reasons"]["dist_f_dist_x_cor_neig"]
    with pytest.warns(UserWarning, match="f2 is constant"):
        assert "f_cor" in mo(x, x[:, 0], np.ones(60)).attrs["reasons"]
    monkeypatch.setattr(limits, "MAX_FRONT", 59)
    assert "undominated" in mo(x, x, -x.sum(axis=1)).attrs["reasons"]["hv"]


def test_features_of_y_are_given_for_each_objective_and_for_the_rank():
    x = np.random.default_rng(4).random((120, 3))
    f = pd.DataFrame({"cost": x.sum(axis=1), "mass": np.cos(4 * x[:, 0]) + x[:, 1]})
    found = elahpc.compute_features(x, objectives=f)
    targets = dict(f.items()) | {"rank": plain_mo.ranks_of(plain_mo.dominance(f.to_numpy()))}
    assert len(found) == 49 + 3 * 15
    for name, y in targets.items():
        expected = elahpc.compute_features(x, y).add_suffix(f"@{name}")
        pd.testing.assert_series_equal(found[expected.index], expected, rtol=1e-9)
    own = elahpc.compute_features(x, None, "ic@mass", objectives=f)
    assert own.tolist() == pytest.approx(elahpc.compute_features(x, f["mass"], "ic").tolist())


def test_a_users_own_feature_is_given_for_each_objective():
    def highest(X, y):
        return y.max()

    f = np.array([[1, 9], [2, 5], [3, 6]])
    found = elahpc.compute_features([0, 1, 2], None, highest, objectives=f)
    assert found.to_dict() == {"highest@f1": 3, "highest@f2": 9, "highest@rank": 1}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"y": np.ones(9), "features": "mo"}, "needs the objectives"),
        ({"y": np.ones(9), "features": "fdc@rank"}, "need the objectives"),
        ({"y": np.ones(9), "objectives": np.eye(9)}, "not both"),
        ({}, "give y"),
        ({"objectives": np.ones(9)}, "two or more columns"),
        ({"objectives": np.eye(8)}, "9 rows but objectives have 8"),
        ({"objectives": np.eye(9), "features": "fdc@f11"}, "unknown objective 'f11'; did you mean 'f1'"),
        ({"objectives": np.eye(9), "features": "mo@rank"}, "takes no @rank"),
        ({"objectives": np.eye(9), "maximize": [True]}, "a flag for each"),
        ({"objectives": np.eye(9), "maximize": "g1"}, "unknown objective to maximize"),
        ({"objectives": np.full((9, 2), np.inf)}, "an objective is not finite in rows 0, 1"),
        ({"objectives": pd.DataFrame(np.eye(9, 2), columns=["rank", "b"])}, "cannot be called 'rank'"),
    ],
)
def test_wrong_objectives_are_refused(given, message):
    with pytest.raises(elahpc.InputError, match=message):
        elahpc.compute_features(np.arange(9), **given)
