import subprocess
import sys
from contextlib import chdir

import cocoex
import numpy as np
import pytest

import elahpc
from elahpc.problems.catalogue import SUITES


def test_the_suites_give_the_published_values():
    assert elahpc.problem("bbob-mixint.f01", 5)([0, 1, 3, 7, 0.5]) == 102.24493193104192
    constrained = elahpc.problem("bbob-constrained.f01", 2)
    assert constrained([0, 0]) == pytest.approx(1091.502272, abs=1e-9)
    assert constrained.constraints([0, 0]) == pytest.approx([-6290.10300696], abs=1e-7)
    assert elahpc.problem("bbob-biobj.f01", 2)([0, 0]) == pytest.approx([418.03193472, -149.94082816])


def test_two_objectives_are_two_bbob_problems_in_their_own_box():
    problem, x = elahpc.problem("bbob-biobj.f01", 3), np.random.default_rng(0).uniform(-5, 5, (9, 3))
    parts = [elahpc.problem("bbob.f01", 3, instance)(x) for instance in (2, 4)]
    np.testing.assert_allclose(problem(x), np.transpose(parts))
    assert problem.bounds.tolist() == [[-5, 5]] * 3
    assert problem.optimum is None and problem.constraints(x).shape == (9, 0)
    with pytest.raises(elahpc.InputError, match="instances 1 to 15"):
        elahpc.problem("bbob-biobj.f01", 3, 16)


@pytest.mark.parametrize("suite", ["bbob-mixint", "bbob-constrained", "bbob-biobj"])
def test_every_problem_is_declared_and_evaluated_as_coco_has_it(suite):
    count = 0
    for expected in cocoex.Suite(suite, "instances: 3", ""):
        dim, count = expected.dimension, count + 1
        problem = elahpc.problem(f"{suite}.f{expected.id_function:02d}", dim, 3)
        x = np.linspace(0, 1, dim)
        np.testing.assert_array_equal(problem(x), expected(x))
        constraints = expected.constraint(x) if expected.number_of_constraints else []
        np.testing.assert_array_equal(problem.constraints(x), constraints)
        if suite != "bbob-biobj":
            np.testing.assert_array_equal(problem.bounds.T, [expected.lower_bounds, expected.upper_bounds])
        integers = [keys.get("integer", False) for keys in (problem.variables or {}).values()]
        assert integers == sorted(integers, reverse=True)
        assert sum(integers) == expected.number_of_integer_variables
    assert count == sum(len(benchmark.dims) for benchmark in SUITES[suite].benchmarks.values())


@pytest.mark.parametrize("suite", ["bbob-mixint", "bbob-constrained"])
def test_the_optima_are_those_that_coco_writes(suite, tmp_path):
    for expected in cocoex.Suite(suite, "instances: 1,2,77", "dimensions: 5,40"):
        with chdir(tmp_path):
            expected._best_parameter("print")
        x = np.loadtxt(tmp_path / "._bbob_problem_best_parameter.txt")
        label = f"{suite}.f{expected.id_function:02d}"
        optimum = elahpc.problem(label, expected.dimension, expected.id_instance).optimum
        np.testing.assert_allclose(optimum.x, x, atol=1e-8, err_msg=expected.id)
        assert optimum.y == pytest.approx(expected(x), rel=1e-6)


def test_without_the_package_a_study_can_be_planned_and_a_run_names_the_extra(tmp_path):
    script = """
import sys
sys.modules["cocoex"] = None
import elahpc
study = elahpc.Study(dims=5, n=20, features="fdc", replicates=2, problems={"suite": "bbob-constrained"})
print(study.plan(1).vectors)
elahpc.run(study, "out.zarr")
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=tmp_path)
    assert result.stdout == "108\n" and "extra 'coco'" in result.stderr
    assert not list(tmp_path.iterdir())
