import pickle
import subprocess
import sys

import cocoex
import ioh
import numpy as np
import pytest

import elahpc
from elahpc.problems.catalogue import SUITES, members, seconds_per_point
from elahpc.problems.definition import in_short_calls


@pytest.mark.parametrize(("dim", "instance"), [(2, 1), (7, 15), (20, 4)])
def test_bbob_equals_coco(dim, instance):
    x = np.random.default_rng(dim).uniform(-5, 5, (20, dim))
    for number in range(1, 25):
        expected = cocoex.BareProblem("bbob", number, dim, instance)(x)
        np.testing.assert_allclose(elahpc.problem(f"bbob.f{number:02d}", dim, instance)(x), expected, 1e-8)


@pytest.mark.parametrize(("label", "rows"), [("bbob.f16", 20_000), ("cec2014.f06", 5_000)])
def test_a_large_batch_goes_in_short_calls_and_gives_the_values_of_single_points(cec, label, rows):
    """A call holds the interpreter's lock, so a worker's heartbeat can come only between calls."""
    problem, x = elahpc.problem(label, 20), np.random.default_rng(0).uniform(-5, 5, (rows, 20))
    np.testing.assert_array_equal(problem(x)[::499], [problem(point) for point in x[::499]])
    lengths = []
    in_short_calls(lambda part: lengths.append(len(part)) or part[:, 0], x, seconds_per_point(label, 20))
    assert sum(lengths) == rows and max(lengths) * seconds_per_point(label, 20) <= 0.05 and len(lengths) > 1


def test_each_mabbob_instance_has_its_own_optimum():
    optimum = ioh.problem.ManyAffine(1000, 5).optimum
    assert elahpc.problem("mabbob.f01", 5, 1000)(optimum.x) == pytest.approx(optimum.y, abs=1e-6)
    assert elahpc.problem("mabbob.f01", 5, 999)(optimum.x) > optimum.y + 1e-3


@pytest.mark.parametrize("suite", ["bbob", "mabbob", "cec2015_seeded"])
def test_an_optimum_has_its_value_and_no_point_near_it_is_better(suite):
    steps = np.random.default_rng(0).normal(size=(30, 10)) * np.geomspace(1e-4, 1, 30)[:, None]
    for label, instance in members(suite):
        problem = pickle.loads(pickle.dumps(elahpc.problem(label, 10, instance)))
        x, y = problem.optimum
        assert problem(x) == pytest.approx(y, abs=1e-6), label
        assert problem(np.clip(x + steps, *problem.bounds.T)).min() >= y - 1e-6, label
    assert elahpc.problem("classic.sphere", 2).optimum is None


def test_the_cec_optima_are_those_of_the_organisers(cec):
    import minionpy

    for year in (2014, 2017):
        for label, _ in members(f"cec{year}"):
            expected = getattr(minionpy, f"CEC{year}Functions")(int(label[-2:]), 10).get_f_opt()
            assert elahpc.problem(label, 10).optimum == (None, expected)
    published = [*range(-1400, 0, 100), *range(100, 1500, 100)]
    assert [elahpc.problem(label, 2).optimum.y for label, _ in members("cec2013")] == published
    assert elahpc.problem("cec2013.f01", 2)(np.mgrid[-100:100, -100:100].reshape(2, -1).T).min() // 1 == -1400


def test_the_study_of_lang_and_engelbrecht_has_340_problems():
    others = [len(members(suite)) for suite in ("cec2013", "cec2014", "cec2015", "cec2017", "classic")]
    assert others == [28, 30, 15, 29, 118]
    assert len(members("bbob", instances=range(1, 6))) + sum(others) == 340


@pytest.mark.parametrize("suite", SUITES)
def test_a_problem_survives_pickling_and_takes_any_number_of_points(suite):
    label, instance = members(suite)[-1]
    problem = elahpc.problem(label, 10, instance)
    x = np.asfortranarray(np.random.default_rng(0).uniform(-1, 1, (3, 10)))
    x.flags.writeable = False
    y = problem(x)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(problem))(x.tolist()), y)
    each = (2,) if suite == "bbob-biobj" else ()
    assert isinstance(problem(x[1]), np.ndarray if each else float)
    assert problem(x[1]) == pytest.approx(y[1], rel=1e-12)
    assert [problem(x[:rows]).shape for rows in (0, 1)] == [(0, *each), (1, *each)]


def test_functions_are_chosen_by_number_short_name_or_label():
    assert members("bbob", [8, "f09", "bbob.f10", "f8"], [2]) == [(f"bbob.f{n:02d}", 2) for n in (8, 9, 10)]
    assert members("lang2021_suite", [24, "qing"]) == [("bbob.f17", 2), ("classic.qing", 1)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: elahpc.problem("classic.rosenbrok", 2), "did you mean 'classic.rosenbrock'"),
        (lambda: elahpc.problem("bbob.f01", 1), "dim 2 to"),
        (lambda: elahpc.problem("bbob.f01", 2.5), "not at 2.5"),
        (lambda: elahpc.problem("cec2017.f11", 20), "10, 30, 50, 100, not at 20"),
        (lambda: elahpc.problem("bbob.f01", 2, 0), "instances 1 to"),
        (lambda: elahpc.problem("bbob.f01", 2)([1, 2, 3]), r"not shape \(3,\)"),
        (lambda: elahpc.problem("bbob.f01", 2)(["a", "b"]), "array of numbers"),
        (lambda: members("bob"), "did you mean 'bbob'"),
        (lambda: members("cec2017", [2]), "no function 2"),
        (lambda: members("classic", instances=[2]), "only instance 1"),
        (lambda: members("lang2021_suite", instances=[1]), "fixes its own instances"),
        (lambda: members("bbob", data="folder"), "only the suite 'cec2015'"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(elahpc.InputError, match=message):
        call()


def test_listing_suites_imports_no_heavy_package_and_a_missing_one_names_its_extra():
    script = """
import sys
from elahpc.problems import catalogue
print({"ioh", "pygmo", "minionpy", "cocoex", "numba"} & set(sys.modules))
sys.modules["minionpy"] = None
catalogue.check_installed("cec2014.f01")
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "set()\n"
    assert "extra 'cec'" in result.stderr
