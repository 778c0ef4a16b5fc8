"""The answers on functions whose properties follow from their formulas."""

import numpy as np
import pandas as pd
import pytest

import elahpc
from elahpc.profiling.answers.explanation import QUESTIONS

TURN = np.array([[0.8, -0.6], [0.6, 0.8]])


def points(rows=200, dim=2, seed=0):
    return np.random.default_rng(seed).random((rows, dim))


def noisy(y, share, seed=1):
    return y + share * y.std() * np.random.default_rng(seed).normal(size=len(y))


def bowl(x):
    return np.sum((x - 0.45) ** 2, axis=1)


def letters(found):
    return "".join(answer[0] for answer in found["answer"])


def wing_weight(rows=400):
    """The light aircraft of Forrester, Sóbester and Keane (2008)."""
    box = {"Sw": (150, 200), "Wfw": (220, 300), "A": (6, 10), "sweep": (-10, 10), "q": (16, 45)}
    box |= {"taper": (0.5, 1), "tc": (0.08, 0.18), "Nz": (2.5, 6), "Wdg": (1700, 2500), "Wp": (0.025, 0.08)}
    x = elahpc.design(box, rows)[list(box)]
    cos = np.cos(np.radians(x.sweep))
    shape = x.Sw**0.758 * x.Wfw**0.0035 * (x.A / cos**2) ** 0.6 * x.q**0.006 * x.taper**0.04
    return x, 0.036 * shape * (100 * x.tc / cos) ** -0.3 * (x.Nz * x.Wdg) ** 0.49 + x.Sw * x.Wp


# In the order rugged, separable, multimodal, ill_conditioned, plateaus, best_at_bound; "." is not checked.
FUNCTIONS = {
    "sphere": (bowl, "nynnnn"),
    "ellipsoid": (lambda x: (x - 0.45) ** 2 @ [1e6, 1], "nynynn"),
    "rotated ellipsoid": (lambda x: ((x - 0.45) @ TURN) ** 2 @ [1e6, 1], "nnnynn"),
    "mild ellipsoid": (lambda x: ((x - 0.45) @ TURN) ** 2 @ [30, 1], "nnnnnn"),
    "cone": (lambda x: np.sqrt(((x - 0.45) @ TURN) ** 2 @ [1e3, 1]), "nnnynn"),
    "plane": (lambda x: x @ [1, -2], "nynnny"),
    "product": (lambda x: np.exp(4 * x[:, 0]) / (0.2 + x[:, 1]), "nyn.ny"),
    "sines": (lambda x: np.sin(13 * x).sum(axis=1), "nyynnn"),
    "Rastrigin": (lambda x: np.sum((z := 10 * x - 4.7) ** 2 - 10 * np.cos(2 * np.pi * z), axis=1), "yyy.nn"),
    "Rosenbrock": (
        lambda x: 100 * (4 * x[:, 1] - 2 - (4 * x[:, 0] - 2) ** 2) ** 2 + (4 * x[:, 0] - 3) ** 2,
        "nnn.n.",
    ),
    "flat bottom": (lambda x: np.maximum(bowl(x), 0.1), "n.n.y."),
    "stairs": (lambda x: np.floor(4 * x) @ [1, 1.7], ".y..y."),
    "rounded to three digits": (lambda x: bowl(x).round(3), "nynnnn"),
    "nearly all at the foot": (lambda x: bowl(x) ** 4 + 1e-3 * bowl(x), "nyn.nn"),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_answers_follow_from_the_formula(name):
    function, expected = FUNCTIONS[name]
    found = elahpc.explain(x := points(), function(x))
    assert list(found.index) == list(QUESTIONS) and list(found.columns) == ["answer", "evidence"]
    assert (
        "".join("." if want == "." else got for got, want in zip(letters(found), expected, strict=True))
        == expected
    )
    assert found["evidence"].str.contains(r"\d").all()


def test_the_wing_is_smooth_nearly_a_sum_and_lightest_at_its_bounds():
    found = elahpc.explain(*wing_weight())
    assert list(found["answer"].drop("ill_conditioned")) == ["no", "yes", "no", "no", "yes"]
    named = found.at["best_at_bound", "evidence"].partition("perhaps")[0]
    assert all(
        bound in named for bound in ("Nz (lower)", "A (lower)", "Sw (lower)", "Wdg (lower)", "tc (upper)")
    )
    assert "sweep" not in named


def test_no_answer_depends_on_units_or_on_the_order_of_the_rows():
    x = points(150, 3)
    y = noisy(np.sin(9 * x[:, 0]) + 3 * x[:, 1] * x[:, 2], 0.03)
    found = elahpc.explain(x, y)
    assert set(found["answer"]) >= {"no", "yes"}
    pd.testing.assert_frame_equal(
        elahpc.explain((x[::-1] + 7) * [1e-9, 3, 1e120], (y[::-1] - 50) * 1e305), found
    )
    pd.testing.assert_frame_equal(elahpc.explain(x, -y, maximize=True), found)


def test_it_names_the_pairs_the_directions_and_the_sides():
    x = pd.DataFrame(points(300, 4), columns=list("abcd"))
    found = elahpc.explain(x, 3 * (x.a - 0.5) * (x.c - 0.5) + np.sin(3 * x.b) + x.d)
    assert found.at["separable", "evidence"].endswith(": a with c.")
    found = elahpc.explain(
        x, (x.a - 1.2) ** 2 + 1e4 * (x.b - 0.5) ** 2 + (x.c - 0.5) ** 2 * 9 + (x.d + 1) ** 2 * 9
    )
    assert "10,000, along the axes: most in b, least in a" in found.at["ill_conditioned", "evidence"]
    assert "bound of d (lower) and a (upper), by" in found.at["best_at_bound", "evidence"]
    assert any("rescale" in rule for rule in found.attrs["rules_of_thumb"])
    rotated = elahpc.explain(x := points(), FUNCTIONS["rotated ellipsoid"][0](x))
    assert "rotated" in rotated.at["ill_conditioned", "evidence"]
    assert not any("rescale" in rule for rule in rotated.attrs["rules_of_thumb"])


def test_curvature_is_that_on_the_unit_box_of_the_bounds():
    x = points()
    assert elahpc.explain(x, bowl(x), [(0, 1), (0, 20)]).at["ill_conditioned", "answer"] == "yes"


def test_a_small_slope_at_the_foot_of_a_product_still_counts():
    x = 0.03 + points(200, 3)
    assert elahpc.explain(x, x[:, 0] ** 2 * x[:, 1] + 0.01 * x[:, 2]).at["best_at_bound", "answer"] == "yes"


def test_a_noisy_valley_that_runs_to_a_bound_is_no_slope():
    x = points(300)
    found = elahpc.explain(x, noisy(((x - 0.45) @ TURN)[:, 0] ** 2, 0.05))
    assert found.at["best_at_bound", "answer"] != "yes" and found.at["multimodal", "answer"] == "no"


def test_rows_that_stop_short_of_a_bound_do_not_speak_for_it():
    found = elahpc.explain(x := points() / 2, -x.sum(axis=1), (0, 1))
    assert found.at["best_at_bound", "answer"] == "unknown"
    assert "rows up to the bounds" in found.at["best_at_bound", "evidence"]


@pytest.mark.parametrize("name", ["flat bottom", "stairs"])
def test_plateaus_show_through_noise(name):
    x = points(500)
    assert elahpc.explain(x, noisy(FUNCTIONS[name][0](x), 0.02)).at["plateaus", "answer"] == "yes"


def test_repeated_points_tell_noise_from_ruggedness():
    x = np.repeat(points(100), 3, axis=0)
    with_noise = elahpc.explain(x, noisy(bowl(x), 1))
    rough = elahpc.explain(x, np.repeat(noisy(bowl(x[::3]), 1), 3))
    assert with_noise.at["rugged", "answer"] == "no" and "noise of" in with_noise.at["rugged", "evidence"]
    assert rough.at["rugged", "answer"] == "yes" and "no noise" in rough.at["rugged", "evidence"]


def test_a_smooth_function_of_many_variables_that_no_model_fits_is_not_called_rugged():
    x = points(500, 20)
    z = 8 * (x - 0.5) @ np.linalg.qr(np.random.default_rng(0).normal(size=(20, 20)))[0]
    answer, evidence = elahpc.explain(x, np.log(np.cosh(z).sum(axis=1))).loc["rugged"]
    assert answer == "unknown" and "smooth turns" in evidence


@pytest.mark.parametrize("seed", range(6))
def test_pure_noise_gets_no_structure(seed):
    random = np.random.default_rng(seed + 10)
    y = [random.normal(size=80), random.lognormal(size=80), random.integers(3, size=80)][seed % 3]
    found = elahpc.explain(points(80, 2 + seed % 2, seed), y)
    assert letters(found)[1:] == "uuuuu" and letters(found)[0] != "n"
    assert found["evidence"][1:].str.endswith("would settle it.").all()


def test_mixed_variables_are_seen_as_declared():
    variables = {
        "solver": {"choices": ["a", "b", "c"]},
        "layers": {"low": 1, "high": 8, "integer": True},
        "rate": {"low": 1e-5, "high": 1, "log": True},
        "momentum": {"low": 0, "high": 1, "when": {"solver": "b"}},
    }
    x = elahpc.design(variables, 200)[list(variables)]
    y = (np.log10(x.rate) + 3) ** 2 / 3 - 0.3 * x.layers + (6 * (x.momentum - 0.4) ** 2 - 3).fillna(0) * 2
    found = elahpc.explain(x, y, variables=variables)
    assert list(found["answer"][["rugged", "multimodal", "best_at_bound"]]) == ["no", "no", "yes"]
    assert "bound of layers (upper), by" in found.at["best_at_bound", "evidence"]


def test_a_trace_few_rows_and_a_constant_get_no_guess():
    x = 0.45 + (points(300) - 0.5) * np.geomspace(1, 1e-4, 300)[:, None]
    with pytest.warns(UserWarning, match="fill little of the box"):
        trace = elahpc.explain(x, bowl(x))
    assert letters(trace) == "uuuuuu" and trace["evidence"].str.contains("thin=True").all()
    assert letters(elahpc.explain(points(12), bowl(points(12)))) == "uuuuuu"
    assert letters(elahpc.explain(points(), np.ones(200))) == "nuuuyu"


def test_past_its_limits_it_refuses():
    with pytest.raises(elahpc.InputError, match="at most 100 variables, not 101"):
        elahpc.explain(x := points(300, 101), x[:, 0])
