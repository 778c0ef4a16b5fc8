"""The files of tests/data/cases, each of which is easy to misread."""

import json
from pathlib import Path

import numpy as np
import pytest

import elahpc
from elahpc.errors import InputError

CASES = Path(__file__).parents[1] / "data" / "cases"


def value(sample, feature):
    done = sample.y.notna()
    return elahpc.compute_features(sample.x[done], sample.y[done], feature)[feature]


@pytest.mark.parametrize(
    ("file", "reading", "x", "feature", "expected"),
    [
        ("coco_log.dat", {}, "x1 x2", "fdc", 0.957),
        ("sklearn_search.csv", {}, "param_alpha param_l1_ratio", "r2_l", 0.585),
        ("sklearn_search.csv", {"y": ["mean_test_score"]}, "param_alpha param_l1_ratio", "r2_l", 0.585),
        ("ray_tune.csv", {}, "config/a config/b", "fdc", 0.958),
        ("optuna_two_header_rows.csv", {}, "params_a params_b", "fdc", 0.961),
        ("workspace.mat", {}, "X1 X2 X3", "fdc", 0.638),
        ("four_results.csv", {"y": ["Ra"], "x": ["Vc,feed"]}, "Vc feed", "r2_l", 0.926),
        ("german_thousands.csv", {"decimal": ","}, "x1 x2", "r2_q", 1),
    ],
)
def test_a_file_gives_its_known_value(read, file, reading, x, feature, expected):
    found = read(CASES / file, **reading)
    assert (list(found.x), found.doubts, found.variables) == (x.split(), [], {})
    assert value(found, feature) == pytest.approx(expected, abs=5e-4)


def test_each_run_of_a_log_is_a_sample(read_all):
    found = read_all(CASES / "ioh_three_runs.dat")
    assert list(found) == ["run 1", "run 2", "run 3"]
    assert [value(sample, "r2_q") for sample in found.values()] == pytest.approx([1, 1, 1])


@pytest.mark.parametrize(
    ("file", "conditional"),
    [("optuna_conditional.csv", ["momentum"]), ("optuna_two_branches.csv", ["depth", "gamma"])],
)
def test_complete_trials_with_inactive_parameters_all_count(read, file, conditional):
    found = read(CASES / file)
    assert found.variables == {f"params_{name}": {"conditional": True} for name in conditional}
    assert (found.y.count(), found.failures) == (120, {}) and "missing" not in " ".join(found.remarks)


def test_two_values_are_two_objectives_unless_one_is_named(read):
    found = read(CASES / "optuna_two_objectives.csv")
    assert (list(found.objectives), list(found.x)) == (["values_0", "values_1"], ["params_a", "params_b"])
    assert found.y.equals(found.objectives["values_0"])
    assert read(CASES / "optuna_two_objectives.csv", y=["values_1"]).objectives is None


def test_two_files_hold_the_sample_of_the_workspace(read):
    apart, together = (
        read(CASES / "inputs.txt", y=[str(CASES / "outputs.txt")]),
        read(CASES / "workspace.mat"),
    )
    np.testing.assert_array_equal(
        np.column_stack([apart.x, apart.y]), np.column_stack([together.x, together.y])
    )
    assert not apart.doubts


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("inputs.txt", "column 3 is spread like the other columns.*give --y the file"),
        ("feed_named_f.csv", "f is spread like a variable, and helps to predict Ra.*--y"),
        ("german_thousands.csv", "'1.104' on line 2 can be read in two ways; give --decimal"),
    ],
)
def test_a_doubt_stops_and_asks(read, file, message):
    with pytest.raises(InputError, match=message):
        read(CASES / file)


@pytest.mark.parametrize(
    ("file", "y", "results"),
    [("four_results.csv", "Ra", "Rq, Rz, Rt"), ("beam.csv", "cost", "deflection, g1, g2, g3, g4")],
)
def test_one_warning_names_all_other_results(read, file, y, results):
    (doubt,) = read(CASES / file, y=[y]).doubts
    assert doubt.startswith(f"{results} are taken as variables") and "--x" in doubt


@pytest.mark.parametrize("constraint", ["g*", "feasible"])
def test_a_third_of_the_beams_is_feasible(read, constraint):
    found = read(CASES / "beam.csv", y=["cost"], x=["h,l,t,b"], constraints=[constraint])
    assert (found.constraints <= 0).all(axis=1).mean() == pytest.approx(0.33, abs=0.005)


@pytest.mark.parametrize(
    ("file", "rows"), [("status_no_error.csv", 60), ("hash_labels.csv", 60), ("empty_cell.txt", 59)]
)
def test_the_rows_that_count_are_those_of_one_function(read, file, rows):
    found = read(CASES / file, x=["x1,x2"], y=["y"])
    assert found.y.count() == rows and value(found, "r2_q") == pytest.approx(1)


def test_a_name_that_says_maximize_gets_a_hint(read):
    (hint,) = read(CASES / "says_maximize.csv").hints
    assert "--maximize" in hint and not read(CASES / "hash_labels.csv").hints


@pytest.mark.parametrize(
    ("arguments", "feature", "expected", "said"),
    [
        ("inputs.txt --y outputs.txt", "fdc", [0.638], "come from outputs.txt"),
        ("ioh_three_runs.dat", "r2_q", [1, 1, 1], "an IOHprofiler log"),
        ("beam.csv --y cost --x h,l,t,b --constraint g*", "con.fsr", [0.33], "400 rows"),
        ("optuna_two_branches.csv", "mixed.active", [0.75], "120 rows"),
        ("sklearn_search.csv", "r2_l", [0.585], "Give --maximize"),
    ],
)
def test_the_command_gives_the_known_value(cli, arguments, feature, expected, said):
    options = ["--features", feature, "--format", "json", "--resamples", 0, "--no-nearest"]
    result = cli("features", *arguments.split(), *options, cwd=CASES)
    values = [row["value"] for row in json.loads(result.stdout)["features"]]
    assert values == pytest.approx(expected, abs=0.003) and said in result.stderr
