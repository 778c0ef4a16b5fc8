"""`design` and `features` on mixed variables, constraints, objectives and traces."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import elahpc
from tests.report.opened_page import opened, section_text

CASES = Path(__file__).parents[1] / "data" / "cases"
QUICK = ["--resamples", 0, "--no-nearest", "--format", "csv"]
TEXTS = [
    "rate=1e-5:1:log",
    "layers=1:8:int",
    "solver=adam,sgd",
    "size=16<32<64",
    "momentum=0:1 if solver=sgd",
]
OPTIONS = [part for text in TEXTS for part in ("--var", text)]
VARIABLES = {
    "rate": {"low": 1e-5, "high": 1, "log": True},
    "layers": {"low": 1, "high": 8, "integer": True},
    "solver": {"choices": ["adam", "sgd"]},
    "size": {"choices": [16, 32, 64], "ordered": True},
    "momentum": {"low": 0, "high": 1, "when": {"solver": "sgd"}},
}


def parsed(result, **keys):
    assert result.returncode == 0, result.stderr
    return pd.read_csv(io.StringIO(result.stdout), float_precision="round_trip", **keys)


def loss(points):
    return (np.log10(points["rate"]) + 3) ** 2 + points["layers"] + (points["solver"] == "sgd")


def test_a_mixed_design_is_even_and_is_read_back_as_python_sees_it(cli, tmp_path):
    written = cli("design", *OPTIONS, "--rows", 120)
    table = parsed(written)
    assert table["layers"].dtype == table["size"].dtype == np.int64
    assert {len(set(table[name].value_counts())) for name in ("layers", "solver", "size")} == {1}
    assert np.histogram(np.log10(table["rate"]), 5, (-5, 0))[0].tolist() == [24] * 5
    assert table["momentum"].isna().equals(table["solver"] == "adam")
    table.assign(y=loss(table)).to_csv(tmp_path / "runs.csv", index=False)
    points = elahpc.design(VARIABLES, 120)[list(VARIABLES)]
    with pytest.warns(UserWarning, match="discrete"):
        expected = elahpc.compute_features(points, loss(points), variables=VARIABLES)
    found = parsed(cli("features", tmp_path / "runs.csv", *OPTIONS, *QUICK), index_col="feature")["value"]
    pd.testing.assert_series_equal(found, expected)


def test_a_mixed_sobol_design_is_extended(cli, tmp_path):
    first = parsed(cli("design", *OPTIONS, "--rows", 16, "--design", "sobol"))
    first.assign(y=loss(first)).to_csv(tmp_path / "first.csv", index=False)
    longer = cli("design", *OPTIONS, "--rows", 32, "--extend", tmp_path / "first.csv")
    assert longer.stdout.splitlines()[:17] == (tmp_path / "first.csv").read_text().splitlines()
    assert parsed(longer)["layers"].value_counts().tolist() == [4] * 8
    other = cli("design", *OPTIONS, "--rows", 32, "--extend", tmp_path / "first.csv", "--seed", 2)
    assert other.returncode == 2 and "not a Sobol design" in other.stderr


def test_labels_that_differ_only_in_case_stay_apart_in_an_extended_design():
    variables = {"grade": {"choices": ["a", "A"]}, "b": (0, 1)}
    first = elahpc.design(variables, 8, design="sobol")
    assert elahpc.design(variables, 16, extend=first)["grade"][:8].equals(first["grade"])


@pytest.mark.parametrize(
    "text", ["a=1:2:lg", "a=0:1:log", "a=1.5:3:int", "a=x,x", "a=x", "a=0:1 if b=1", "=1:2"]
)
def test_a_wrong_variable_is_named(cli, text):
    result = cli("design", "--var", text, "--rows", 5)
    assert result.returncode == 2 and (text in result.stderr or "a: when: unknown variable" in result.stderr)


def test_a_code_for_failure_gets_a_warning_and_a_remedy(cli):
    warned = cli("features", CASES / "failed_as_minus_one.csv", *QUICK)
    assert "y is exactly -1 in 33 rows" in warned.stderr and "--penalty -1" in warned.stderr
    mended = cli("features", CASES / "failed_as_minus_one.csv", *QUICK, "--penalty", -1)
    assert "87 rows" in mended.stderr and "warning" not in mended.stderr


@pytest.mark.filterwarnings("error")
def test_a_function_that_is_cut_off_or_stepped_has_no_code_for_failure():
    for seed in range(40):
        x = np.random.default_rng(seed).uniform(-5, 5, (150, 2))
        for y in (
            np.maximum(100 * x[:, 0], 0),
            np.minimum(50 * np.sum(x**2, 1), 1000),
            np.floor(9 * x[:, 0]),
        ):
            elahpc.profile(x, y, "r2_l", resamples=0, nearest=False)


def test_the_slopes_of_a_rounded_mixture_are_flagged_and_never_settled(cli):
    arguments = ["--x", "pa,pb,pc", "--resamples", 20, "--no-nearest", "--format", "csv"]
    found = parsed(cli("features", CASES / "mixture_rounded.csv", *arguments), index_col="feature")
    flagged = found["note"].str.contains("not determined", na=False)
    assert (
        list(found.index[flagged]) == ["beta_min", "beta_max", "cn"]
        and found["settled"][flagged].isna().all()
    )


@pytest.mark.parametrize("case", [["four_results.csv", "--y", "Ra"], ["mixture_rounded.csv", "--x", "p*"]])
def test_rows_that_crowd_because_columns_depend_on_others_are_not_called_a_trace(cli, case):
    warned = cli("features", CASES / case[0], *case[1:], *QUICK).stderr
    assert "Settle which the variables are" in warned and "--thin" not in warned


def test_a_grid_gets_a_warning_about_ties_until_its_variables_are_declared(cli, tmp_path):
    pd.read_csv(CASES / "grid.csv", dtype=str).sample(frac=1, random_state=1).to_csv(
        tmp_path / "g.csv", index=False
    )
    assert "ties" in cli("features", CASES / "grid.csv", "--features", "nbc", *QUICK).stderr
    assert "ties" not in cli("features", CASES / "grid.csv", "--features", "regression", *QUICK).stderr
    declared = ["--features", "nbc,ic", "--var", "x*=-5<-2.5<0<2.5<5", *QUICK]
    given, shuffled = (cli("features", path, *declared) for path in (CASES / "grid.csv", tmp_path / "g.csv"))
    assert given.stdout == shuffled.stdout and len(parsed(given)) == 10 and "ties" not in given.stderr


def test_a_variable_over_decades_gets_the_option_for_it(cli, tmp_path):
    points = elahpc.design({"rate": VARIABLES["rate"], "b": (0, 1)}, 200)
    points.assign(y=np.log(points["rate"]) ** 2).to_csv(tmp_path / "runs.csv", index=False)
    assert "give --log rate" in cli("features", tmp_path / "runs.csv", *QUICK).stderr
    mended = cli("features", tmp_path / "runs.csv", *QUICK, "--log", "rate")
    assert parsed(mended, index_col="feature").at["r2_q", "value"] == pytest.approx(1)
    assert "Logarithmic: rate" in mended.stderr and "warning" not in mended.stderr


@pytest.fixture
def beams(tmp_path):
    points = elahpc.design({"h": (1, 5), "b": (1, 5)}, 150).drop(columns="y")
    stiffness = points["b"] * points["h"] ** 3
    points = points.assign(mass=points["h"] * points["b"], stiffness=stiffness, stress=900 / stiffness)
    points.assign(**{"<b>slim</b>": points["h"] / points["b"] - 2}).to_csv(
        tmp_path / "beams.csv", index=False
    )
    constraints = ["--constraint", "stress<=30", "--constraint", "*slim*"]
    return [
        tmp_path / "beams.csv",
        "--objectives",
        "mass,stiffness",
        "--maximize-only",
        "stiffness",
        *constraints,
    ]


def test_objectives_and_constraints_give_the_values_of_python(cli, beams):
    table = pd.read_csv(beams[0], float_precision="round_trip")
    expected = elahpc.profile(
        table[["h", "b"]],
        objectives=table[["mass", "stiffness"]] * [1, -1],
        constraints=np.column_stack([table["stress"] - 30, table.iloc[:, -1]]),
        resamples=20,
    )
    document = json.loads(cli("features", *beams, "--resamples", 20, "--format", "json").stdout)
    found = pd.DataFrame(document["features"]).set_index("feature")
    pd.testing.assert_frame_equal(found[["value", "standard_error"]], expected[["value", "standard_error"]])
    assert len(found) == 49 + 15 + 45 and document["samples"][0]["maximize"] == [False, True]


def test_the_page_shows_the_feasible_shares_and_the_front(cli, beams, browser, tmp_path):
    assert (
        cli(
            "features", *beams, "--features", "con", "--resamples", 0, "--report", tmp_path / "page"
        ).returncode
        == 0
    )
    with opened(browser, tmp_path / "page") as page:
        assert "<b>slim</b>" in section_text(page, "Constraints") and "stress<=30" in section_text(
            page, "Constraints"
        )
        assert "The front has" in section_text(page, "The front")
    table, front = pd.read_csv(beams[0]), pd.read_csv(tmp_path / "page/tables/front.csv")
    feasible = table[(table["stress"] <= 30) & (table.iloc[:, -1] <= 0)].sort_values("mass")
    assert (
        front["row"].tolist()
        == feasible["id"][feasible["stiffness"] == feasible["stiffness"].cummax()].tolist()
    )


@pytest.fixture
def trace(tmp_path):
    x = np.random.default_rng(0).normal(size=(430, 2)) * 0.99 ** np.arange(430)[:, None]
    table = pd.DataFrame(x, columns=["a", "b"]).assign(y=100 * np.sum(np.abs(x) ** 3, axis=1))
    table.loc[5, "y"] = np.nan
    table.to_csv(tmp_path / "trace.csv", index=False)
    return tmp_path / "trace.csv"


def test_each_window_has_the_values_of_its_own_rows_and_no_error_bar(cli, trace):
    result = cli("features", trace, "--window", 100, "--format", "csv")
    found, table = parsed(result), pd.read_csv(trace, float_precision="round_trip").dropna()
    assert list(found) == ["window", "first_row", "last_row", "feature", "value", "note"]
    assert (
        found["last_row"].unique().tolist() == [101, 201, 301, 401] and "last 29 of the rows" in result.stderr
    )
    box = table[["a", "b"]].agg(["min", "max"]).T.to_numpy()
    for window, lines in found.groupby("window"):
        rows = table.iloc[100 * window - 100 : 100 * window]
        assert lines["value"].tolist() == pytest.approx(
            elahpc.compute_features(rows[["a", "b"]], rows["y"], bounds=box).tolist()
        )
    assert found["note"].notna().tolist()[-15:] == [name.startswith("xi") for name in found["feature"][-15:]]


def test_windows_are_printed_and_plotted(cli, trace, browser, tmp_path):
    result = cli(
        "features", trace, CASES / "ioh_three_runs.dat", "--window", 40, "--report", tmp_path / "page"
    )
    assert result.returncode == 0 and "42-81" in result.stdout and "means nothing" in result.stdout
    with opened(browser, tmp_path / "page") as page:
        assert "no error bars" in section_text(page, "Features by window")


@pytest.mark.parametrize("options", [[1], [430], [50, "--thin"]])
def test_wrong_windows_are_refused(cli, trace, options):
    result = cli("features", trace, "--window", *options)
    assert result.returncode == 2 and "window" in result.stderr
