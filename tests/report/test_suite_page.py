import pandas as pd
import pytest
import xarray as xr

import elahpc
from elahpc.study.resolved import resolve
from tests.analysis.stores import AWKWARD, stored
from tests.report.opened_page import opened, section_text

FIGURES = """coverage spreads mic mic_graph u_matrix component_planes clusters davies_bouldin cluster_coverage
size_for_precision noise_ratios robustness_by_feature robustness_by_suite"""
PROBLEM = ["function", "instance"]
QUICK = ["--passes", 10, "--seeds", 2]


@pytest.fixture(scope="module")
def stores(tmp_path_factory, client):
    return [stored(name, tmp_path_factory, client) for name in ("benchmarks", "own")]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.* lost ")
def test_the_page_has_every_figure_and_the_study_files_run(stores, cli, browser, client, tmp_path):
    out, options = tmp_path / "suite", ["--size", 5, "--test-suite", "--prefer", "own,bbob", "--map", "9x7"]
    done = cli("suite", *stores, "--out", out, *options, *QUICK)
    assert done.returncode == 0 and "Training 2 maps: 100%" in done.stderr
    assert {path.stem for path in out.glob("figures/*.pdf")} == set(FIGURES.split())
    with opened(browser, out) as page:
        assert page.title() == "A benchmark suite"
        assert AWKWARD in page.locator(".names code").all_inner_texts()
        assert AWKWARD in section_text(page, "Your own problems")
        assert "9 × 7" in section_text(page, "The suite")

    chosen = pd.read_csv(out / "tables" / "suite.csv").replace(f"'{AWKWARD}", AWKWARD)
    assert len(chosen.drop_duplicates(PROBLEM)) == 10
    for role, rows in chosen.groupby("role"):
        assert set(resolve(elahpc.Study.load(out / f"{role}.toml")).problems.keys) == set(
            rows[PROBLEM].itertuples(False)
        )
    elahpc.run(out / "suite.toml", tmp_path / "again.zarr", client=client, progress=False)
    again, before = (
        elahpc.table(given).set_index([*PROBLEM, "n", "replicate"])
        for given in (tmp_path / "again.zarr", stores)
    )
    assert len(again) == 5 * 5
    pd.testing.assert_frame_equal(again, before.loc[again.index])


def test_a_users_table_gives_the_suite_that_its_store_gives(stores, cli, tmp_path):
    elahpc.table(stores[0]).to_csv(tmp_path / "mine.csv", sep=";", decimal=",")
    for name, source in (("store", stores[0]), ("table", tmp_path / "mine.csv")):
        assert cli("suite", source, "--out", tmp_path / name, "--no-figures", *QUICK).returncode == 0
    assert (tmp_path / "table/tables/suite.csv").read_text() == (
        tmp_path / "store/tables/suite.csv"
    ).read_text()
    assert "There is no study file" in (tmp_path / "table/index.html").read_text("utf-8")


def test_stores_that_disagree_on_a_place_are_not_joined(stores):
    rival = xr.open_zarr(stores[0]).assign_attrs(seed=2) + 1
    with pytest.raises(elahpc.InputError, match="not from the same seed"):
        elahpc.analysis.open_results([stores[0], rival])


@pytest.mark.parametrize(
    "options, message",
    [(["--map", "big"], "such as 40x30"), (["--topology", "hexagon"], "did you mean 'hexagonal'")],
)
def test_bad_options_are_named_and_leave_nothing(stores, cli, tmp_path, options, message):
    done = cli("suite", *stores, "--out", tmp_path / "out", *options)
    assert done.returncode == 2 and message in done.stderr
    assert not (tmp_path / "out").exists()
