import io

import numpy as np
import pandas as pd
import pytest
from scipy.stats import qmc

import elahpc
from elahpc.sampling.designs import DESIGNS

VARIABLES = {"span": (8, 14), "sweep": (-0.5, 0.5)}
FLAGS = ["--var", "span=8:14", "--var", "sweep=-0.5:0.5"]


def drag(table):
    return (table["span"] - 10) ** 2 + np.sin(9 * table["sweep"])


def exact_csv(text):
    return pd.read_csv(io.StringIO(text), float_precision="round_trip")


@pytest.mark.parametrize("design", DESIGNS)
def test_the_points_are_those_that_a_study_evaluates(design):
    replicates = {"scheme": "independent", "count": 1}
    problems = [{"suite": "bbob", "functions": 8}]
    study = elahpc.Study(seed=5, dims=2, n=20, design=design, replicates=replicates, problems=problems)
    stored = elahpc.dataset(study)["fdc"].compute(scheduler="synchronous").item()
    table = elahpc.design({"a": (-5, 5), "b": (-5, 5)}, 40, design=design, seed=5)
    assert list(table) == ["id", "a", "b", "y"] and table["y"].isna().all()
    x = table[["a", "b"]]
    assert elahpc.compute_features(x, elahpc.problem("bbob.f08", 2)(x))["fdc"] == pytest.approx(stored, 1e-12)


def test_the_command_writes_every_digit_and_an_empty_y(cli):
    written = cli("design", *FLAGS, "--rows", 30).stdout
    assert all(line.endswith(",") for line in written.splitlines()[1:])
    pd.testing.assert_frame_equal(exact_csv(written), elahpc.design(VARIABLES, 30), check_exact=True)


def test_a_design_is_read_back_shuffled_and_partly_filled(cli):
    table = elahpc.design(VARIABLES, 120)
    table["y"] = drag(table).where(table["id"] % 4 > 0)
    shuffled = table.sample(frac=1, random_state=0).to_csv(index=False)
    result = cli(
        "features", "-", "--features", "munoz2021,ic", "--resamples=0", "--format=csv", input=shuffled
    )
    done = table.dropna()
    expected = elahpc.compute_features(done[list(VARIABLES)], done["y"], ["munoz2021", "ic"])
    np.testing.assert_array_equal(exact_csv(result.stdout)["value"], expected)
    assert "30 failed (empty: 30)" in result.stderr


def test_an_extension_continues_the_sobol_sequence_however_often():
    first = elahpc.design(VARIABLES, 20, design="sobol", seed=3)
    first["y"] = drag(first)
    twice = elahpc.design(VARIABLES, 64, seed=3, extend=elahpc.design(VARIABLES, 45, seed=3, extend=first))
    pd.testing.assert_frame_equal(twice, elahpc.design(VARIABLES, 64, seed=3, extend=first))
    pd.testing.assert_frame_equal(twice.head(20), first)
    assert twice["id"].tolist() == list(range(1, 65)) and twice["y"].count() == 20
    unit = qmc.scale(twice[list(VARIABLES)], *np.transpose(list(VARIABLES.values())), reverse=True)
    assert len(np.unique(np.floor(8 * unit), axis=0)) == 64  # 64 Sobol points fill an 8 by 8 grid


def test_a_file_that_a_spreadsheet_rounded_and_sorted_is_extended_with_all_it_holds(cli, tmp_path):
    table = elahpc.design(VARIABLES, 20, design="sobol")
    expected = elahpc.design(VARIABLES, 32, extend=table)
    table = table.assign(y=[*range(17), "failed", "", ""], remark="ok").round(3).sort_values("span")
    table.to_csv(tmp_path / "runs.csv", sep=";", decimal=",", index=False)
    result = exact_csv(cli("design", *FLAGS, "--rows", 32, "--extend", tmp_path / "runs.csv").stdout)
    np.testing.assert_array_equal(result[list(VARIABLES)][20:], expected[list(VARIABLES)][20:])
    assert result["y"][15:18].tolist() == ["15", "16", "failed"] and result["remark"].count() == 20


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": 2}, "not a Sobol design with the seed 2"),
        ({"variables": {"span": (8, 15), "sweep": (-0.5, 0.5)}}, "not a Sobol design"),
        ({"variables": {"span": (8, 14), "twist": (0, 1)}}, "'twist' is not a column"),
        ({"extend": elahpc.design(VARIABLES, 20)}, "Other designs cannot be extended"),
        ({"design": "lhs"}, "only a Sobol design"),
        ({"rows": 20}, "rows is the total"),
    ],
)
def test_an_extension_that_would_not_continue_the_design_is_refused(changes, message):
    arguments = {"variables": VARIABLES, "rows": 40, "extend": elahpc.design(VARIABLES, 20, design="sobol")}
    with pytest.raises(elahpc.InputError, match=message):
        elahpc.design(**arguments | changes)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--var a=1 --rows 9", "NAME=LOW:HIGH"),
        ("--var 0:1 --rows 9", "NAME=LOW:HIGH"),
        ("--var a=2:1 --rows 9", "low < high"),
        ("--var a=0:inf --rows 9", "finite"),
        ("--var a=0:1 --var a=0:2 --rows 9", "twice"),
        ("--var Y=0:1 --rows 9", "'Y' is taken"),
        ("--var a=0:1 --rows 0", "from 1 up"),
        ("--var a=0:1 --rows 9999999999", "over the limit"),
        ("--var a=0:1 --rows 9 --design sobel", "did you mean 'sobol'"),
        ("--var a=0:1 --rows 9 --out runs.xlsx", "runs.csv"),
        ("--var a=0:1 --rows 9 --out results.csv", "exists"),
    ],
)
def test_bad_arguments_are_refused_and_no_result_is_overwritten(cli, tmp_path, arguments, message):
    (tmp_path / "results.csv").write_text("a week of work")
    result = cli("design", *arguments.split(), cwd=tmp_path)
    assert result.returncode == 2 and message in result.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["a week of work"]
