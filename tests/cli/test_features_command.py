import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import elahpc

VARIABLES = ["a", "b"]
QUICK = ["--resamples", 0, "--no-nearest"]


def sample(function=8, seed=1):
    table = elahpc.design(dict.fromkeys(VARIABLES, (-5, 5)), 100, seed=seed)
    return table.assign(y=elahpc.problem(f"bbob.f{function:02}", 2, 30)(table[VARIABLES]))


def values(table, y="y"):
    return elahpc.compute_features(table[VARIABLES], table[y]).to_numpy()


def parsed(result):
    return pd.read_csv(io.StringIO(result.stdout), float_precision="round_trip")


@pytest.fixture
def runs(tmp_path):
    sample().to_csv(tmp_path / "runs.csv", index=False)
    return tmp_path / "runs.csv"


@pytest.fixture
def folder(tmp_path):
    for seed in (1, 2, 3):
        sample(seed=seed).to_csv(tmp_path / f"run{seed}.csv", index=False)
    return tmp_path


def test_the_table_says_how_the_file_was_read_and_what_it_resembles(cli, runs):
    result = cli("features", runs)
    lines = result.stdout.splitlines()
    assert result.returncode == 0 and lines[0].split()[:2] == ["feature", "value"]
    np.testing.assert_allclose(
        [float(line.split()[1].replace(",", "")) for line in lines[1:16]], values(sample()), 5e-3
    )
    assert "bbob.f08 (Rosenbrock)" in lines[-1]
    assert "100 rows. The result is y, and the variables are a, b." in result.stderr
    assert "Left out: id" in result.stderr and "X is raw" in result.stderr and "warning" not in result.stderr


def test_csv_and_json_hold_the_numbers_of_profile(cli, runs):
    expected = elahpc.profile(sample()[VARIABLES], sample()["y"], resamples=20, nearest=False).reset_index()
    as_csv = parsed(cli("features", runs, "--format", "csv", "--resamples", 20, "--no-nearest"))
    document = json.loads(cli("features", runs, "--format", "json", "--resamples", 20).stdout)
    for table in (as_csv, pd.DataFrame(document["features"])):
        assert list(table) == list(expected)
        for column in ("feature", "value", "standard_error", "low", "high", "settled"):
            assert table[column].tolist() == expected[column].tolist()
    assert len(document["samples"][0]["nearest"]) == 24


def test_json_has_null_and_a_note_for_what_is_not_a_number(cli):
    text = sample().assign(y=1.0).to_csv(index=False)
    result = cli("features", "-", "--format", "json", "--resamples", 20, input=text)
    first = json.loads(result.stdout, parse_constant=pytest.fail)["features"][0]
    assert (first["value"], first["settled"], first["note"]) == (None, None, "y is constant")


def test_settings_are_applied_and_recorded_in_every_format(cli, runs):
    flags = ["--maximize", "--bounds", "a=-6:6,b=-7:7", "--scale-y", "minmax", *QUICK]
    table, box = parsed(result := cli("features", runs, *flags, "--format", "csv")), [(-6, 6), (-7, 7)]
    expected = elahpc.compute_features(sample()[VARIABLES], -sample()["y"], bounds=box, scale_y="minmax")
    np.testing.assert_array_equal(table["value"], expected)
    assert table.loc[0, ["maximize", "bounds", "scale_y"]].tolist() == [True, "a=-6:6 b=-7:7", "minmax"]
    assert "Higher y is better" in result.stderr and "Bounds: a=-6:6 b=-7:7" in result.stderr
    (record,) = json.loads(cli("features", runs, *flags, "--format", "json").stdout)["samples"]
    assert (record["maximize"], record["bounds"]["b"], record["scale_y"]) == (True, [-7, 7], "minmax")


def test_a_warning_names_a_flag_that_ends_it(cli):
    table = pd.concat([sample(), sample().head(5)]).drop(columns="id")
    table.iloc[10:13, -1] = 1e30
    stderr = cli("features", "-", *QUICK, input=table.to_csv(index=False)).stderr
    assert "--penalty 1e+30" in stderr and "--merge-repeats" in stderr
    mended = cli(
        "features", "-", *QUICK, "--penalty", "1e+30", "--merge-repeats", input=table.to_csv(index=False)
    )
    assert "warning" not in mended.stderr and "3 at the penalty; 5 merged" in mended.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("gone.csv", "gone.csv: cannot read it"),
        ("runs.csv --features r2_ql", "did you mean"),
        ("runs.csv --features nowhere:f", "cannot import"),
        ("runs.csv --format xml", "unknown format"),
        ("runs.csv --bounds 5", "LOW:HIGH"),
        ("runs.csv --bounds 0:1,0:1,0:1", "2 such pairs"),
        ("runs.csv --workers 0", "at least 1"),
        ("runs.csv --y a,b --report page", "one sample"),
        ("runs.csv --report .", "new or empty folder"),
    ],
)
def test_bad_input_is_status_2_with_its_cause(cli, runs, arguments, message):
    result = cli("features", *arguments.split(), cwd=runs.parent)
    assert (result.returncode, result.stdout) == (2, "") and message in result.stderr
    assert list(runs.parent.iterdir()) == [runs]


def test_a_folder_gives_one_table_and_a_bad_file_does_not_stop_the_rest(cli, folder):
    (folder / "run2.csv").write_text("the disk was full")
    (folder / "notes.md").write_text("not a table")
    result = cli("features", ".", "--format", "csv", "--resamples", 0, cwd=folder)
    table = parsed(result).set_index("sample")
    assert result.returncode == 2 and list(table.index.unique()) == ["run1.csv", "run3.csv"]
    np.testing.assert_array_equal(table.loc["run3.csv", "value"], values(sample(seed=3)))
    assert "error: run2.csv: found no rows of numbers" in result.stderr and "1 of 3 samples" in result.stderr
    assert "Samples: 100%" in result.stderr


def test_groups_and_several_results_are_samples_of_their_own(cli):
    parts = {"=1+1": sample(seed=1), "thin": sample(seed=2)}
    table = (
        pd.concat(parts, names=["=wing", None])
        .reset_index(0)
        .assign(mass=lambda t: 50 * t["a"] ** 3 + t["b"])
    )
    flags = ["--by", "=wing", "--y", "y", "--y", "mass", "--format", "csv", "--resamples", 0]
    found = parsed(cli("features", "-", *flags, input=table.to_csv(index=False))).groupby(
        "sample", sort=False
    )
    assert list(found.groups) == [f"'=wing={key}, {y}" for key in parts for y in ("y", "mass")]
    expected = values(table[table["=wing"] == "thin"], "mass")
    np.testing.assert_array_equal(found.get_group("'=wing=thin, mass")["value"], expected)


def test_workers_give_the_same_table_and_run_a_users_feature_that_prints(cli, folder):
    (folder / "chatty_feature.py").write_text(
        "import os\ndef own(X, y):\n    print('hello')\n    return {'mean': y.mean(), 'process': os.getpid()}"
    )
    flags = [".", "--features", "fdc,chatty_feature:own", "--format", "csv", "--resamples", 20]
    alone, shared = (parsed(cli("features", *flags, "--workers", count, cwd=folder)) for count in (1, 2))
    where = shared["feature"] == "own.process"
    pd.testing.assert_frame_equal(alone[~where], shared[~where])
    assert alone["value"][where].nunique() == 1 < shared["value"][where].nunique()


def test_the_table_needs_none_of_the_heavy_libraries(runs):
    heavy = "{'dask', 'xarray', 'zarr', 'matplotlib', 'scipy.stats'}"
    code = (
        "import atexit, sys; from elahpc.cli import main;"
        f"atexit.register(lambda: print({heavy} & set(sys.modules))); main(['features', sys.argv[1]])"
    )
    result = subprocess.run([sys.executable, "-c", code, runs], capture_output=True, text=True, check=True)
    assert result.stdout.splitlines()[-1] == "set()"


def test_the_report_shows_the_table_the_warnings_and_its_pictures_with_names_as_text(cli, tmp_path, browser):
    name = r"<img src=x onerror=alert(1)> $\frac$"
    table = sample().assign(a=lambda t: 1e3 * t["a"]).rename(columns={"a": name})
    result = cli(
        "features", "-", "--report", tmp_path / "page", "--resamples", 20, input=table.to_csv(index=False)
    )
    assert result.returncode == 0
    page = browser.new_page()
    page.goto((tmp_path / "page" / "index.html").as_uri())
    assert page.locator("#features tbody tr").count() == 15
    assert name in page.locator(".subtitle").inner_text() and "--scale-x minmax" in page.inner_text(".note")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 500)") == [True] * 7
    assert page.locator("h2").first.inner_text() == "Answers"
    saved = pd.read_csv(tmp_path / "page" / "tables" / "features.csv")
    np.testing.assert_allclose(saved["value"], values(table.rename(columns={name: "a"})))


def test_a_doubt_about_the_columns_stands_in_every_row_of_the_csv(cli):
    table = pd.DataFrame(np.random.default_rng(1).random((80, 3)), columns=["a", "b", "y"]).astype(
        {"b": object}
    )
    table.loc[:55, "b"] = "wide"
    result = cli(
        "features", "-", "--format", "csv", "--resamples", 0, "--no-nearest", input=table.to_csv(index=False)
    )
    assert "b is left out as text" in result.stderr
    assert result.stdout.count("the choice of variables is in doubt") == 15
