import csv
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import elahpc
from elahpc import analysis
from elahpc.report.drawing import style
from elahpc.report.page import Picture
from elahpc.report.reliability_page import report_sections, write_report
from elahpc.report.sample_size_sections import SizeOptions
from tests.analysis.stores import AWKWARD, OWN_FEATURES, stored, without_cell
from tests.analysis.synthetic import results
from tests.engine.studies import small
from tests.report.opened_page import opened, section_text

FIGURES = """variance_shares separation replicate_shifts variances volatility differences similar_pairs
correlations size_for_precision noise_ratios robustness_by_feature robustness_by_suite fitness_distance
y_density instance_boxes dispersion_levels dispersion_correlations shift rotation significances
beyond_noise autocorrelation variance_of_the_mean"""


@pytest.fixture(scope="module")
def store(tmp_path_factory, client):
    return stored("bootstrap", tmp_path_factory, client)


@pytest.fixture(scope="module")
def report(store, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    some = analysis.open_results(store, features=["fdc", "dispersion_01", "r2_l", "entropy", *OWN_FEATURES])
    with pytest.warns(UserWarning, match="Resampling is biased for .*entropy"):
        write_report(some, folder, analysis.Thresholds(), SizeOptions())
    return folder


def table(folder, name, **options):
    return pd.read_csv(folder / "tables" / f"{name}.csv", **options)


def test_the_page_opens_with_the_answer_and_has_every_figure(report, browser):
    verdict = table(report, "verdict", index_col="feature")
    with opened(browser, report) as page:
        first = page.locator("section").first
        assert set(first.locator(".names code").all_inner_texts()) == set(verdict.index[verdict["selected"]])
        assert first.locator("#verdict tbody tr").count() == 6
        assert "entropy" in first.locator(".note").inner_text()
        assert "Not shown" not in page.inner_text("main")
    assert {path.stem for path in report.glob("figures/*.pdf")} == set(FIGURES.split())


def test_a_users_own_features_get_their_verdict(report):
    telling, noise = (table(report, "verdict", index_col="feature").loc[name] for name in OWN_FEATURES)
    assert telling[["low_variance", "differs_between_functions", "reliable"]].all()
    assert not noise[["low_variance", "differs_between_functions", "reliable"]].any()


def test_the_bootstrap_is_found_biased_for_entropy_but_not_for_a_regression(report):
    fit = table(report, "verdict", index_col="feature")["resampling_fit"]
    assert not fit["entropy"] and fit["r2_l"]


def test_shifts_are_the_distance_of_the_resamples_from_the_stored_estimate(report, store):
    cell = {"dim": 3, "n": 100}
    resamples, own = (
        xr.open_zarr(store, group=group)["entropy"].sel(cell).load() for group in (None, "estimates")
    )
    expected = np.nanmedian((resamples.mean("replicate") - own) / resamples.std("replicate"))
    shifts = table(report, "replicate_shifts", index_col=["feature", "dim", "n"])
    assert shifts.at[("entropy", 3, 100), "shift"] == pytest.approx(expected)


def test_the_tables_have_their_promised_form_and_scipys_values(report, store):
    differences = table(report, "differences")
    assert list(differences) == [
        "feature",
        "dim",
        "family",
        "tests",
        "percent_rejected",
        "percent_beyond_noise",
    ]
    values = xr.open_zarr(store)["fdc"].sel(dim=2).to_numpy()
    pvalues = np.ravel([stats.wilcoxon(a, b, axis=-1).pvalue for a, b in combinations(values, 2)])
    rejected = stats.false_discovery_control(pvalues[~np.isnan(pvalues)], method="by") <= 0.05
    row = differences.query("feature == 'fdc' and dim == 2 and family == 'functions'").iloc[0]
    assert (row["tests"], row["percent_rejected"]) == (
        2 * (21 + 15 + 15),
        pytest.approx(100 * rejected.mean()),
    )
    matrix = table(report, "correlations", index_col=0)
    assert list(matrix.index) == list(matrix.columns) and "dim" in matrix
    estimates = xr.open_zarr(store, group="estimates")[["fdc", "r2_l"]].to_dataframe().reset_index()
    assert matrix.at["fdc", "r2_l"] == pytest.approx(estimates["fdc"].corr(estimates["r2_l"]))


def test_names_stay_text_in_the_page_and_in_spreadsheets(report, browser):
    with opened(browser, report) as page:
        assert page.title() == "Which features can be trusted"
        assert AWKWARD in page.locator("td").all_inner_texts()
    cells = set()
    for path in report.glob("tables/*.csv"):
        cells.update(cell for row in csv.reader(path.read_text("utf-8").splitlines()) for cell in row)
    assert f"'{AWKWARD}" in cells
    assert not [cell for cell in cells if cell.startswith(("=", "+", "@"))]


def test_what_a_study_lacks_is_said_in_its_place(store, cli, browser, tmp_path):
    selection = ["--instances", 1, "--n", 100, "--features", "moments,fdc", "--max-noise", 0]
    done = cli("report", store, "--out", tmp_path, "--no-figures", *selection)
    assert done.returncode == 0 and "Tests: 100%" in done.stderr
    assert done.stdout.splitlines()[1].split()[1:5] == ["no", "yes", "-", "-"]
    with opened(browser, tmp_path) as page:
        assert "No feature is shown to be reliable" in section_text(page, "Verdict")
        assert "two instances" in section_text(page, "Instances")
        assert "two sample sizes" in section_text(page, "Sample size: by precision")
        assert "No tests between sizes" in section_text(page, "Tests")
    assert set(table(tmp_path, "differences")["family"]) == {"functions"}


def test_unequal_replicates_are_named_beside_the_tests(client, cli, browser, tmp_path):
    for dim, count in ((2, 12), (3, 8)):
        study = small(dims=dim, n=10, replicates=count, features="skewness")
        elahpc.run(study, tmp_path / "out.zarr", client, progress=False)
    for selection, named in (([], True), (["--replicates", 8], False)):
        cli("report", tmp_path / "out.zarr", "--out", tmp_path / "report", "--no-figures", *selection)
        with opened(browser, tmp_path / "report") as page:
            assert ("12 at D = 2, 8 at D = 3" in section_text(page, "Tests")) == named


def test_an_unfinished_store_is_reported_as_far_as_it_goes_and_says_so_first(store, cli, browser, tmp_path):
    unfinished, out = without_cell(store, 3, 200, tmp_path), tmp_path / "report"
    done = cli("report", unfinished, "--out", out, "--no-figures", "--features", "fdc")
    assert "warning: The study is unfinished" in done.stderr
    with opened(browser, out) as page:
        assert "only the 75 %" in page.locator("main p").first.inner_text()
    assert len(table(out, "summaries").groupby(["dim", "n"])) == 3


@pytest.mark.parametrize(
    "values",
    [np.ones((1, 1, 1, 1, 1)), np.full((3, 2, 1, 2, 4), np.nan), np.zeros((3, 2, 1, 2, 4))],
    ids=["one value", "only NaN", "constant"],
)
def test_degenerate_results_can_be_drawn(values):
    given, limits = (
        analysis.open_results(results({"feature": values, AWKWARD: values})),
        analysis.Thresholds(),
    )
    verdict = analysis.verdict(given)
    assert not verdict["reliable"].any()
    sections = report_sections(given, verdict, limits, SizeOptions())[:-2]  # the last use no results
    with style():
        for picture in (part for section in sections for part in section.parts if isinstance(part, Picture)):
            assert all(drawing().axes for drawing in picture.drawings)


@pytest.mark.parametrize(
    "options, message",
    [
        (["--features", "fcd"], "did you mean 'fdc'"),
        (["--dims", 7], "there are some with 2, 3"),
        (["--alpha", 5], "alpha must lie between 0 and 1"),
        (["missing.zarr"], "does not exist"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(store, cli, tmp_path, options, message):
    done = cli("report", store, "--out", tmp_path / "out", *options)
    assert done.returncode == 2 and message in done.stderr
    assert not (tmp_path / "out").exists()
