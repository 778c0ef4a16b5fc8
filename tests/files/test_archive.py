import numpy as np
import pandas as pd
import pytest
import xarray as xr

import elahpc
from elahpc.files.write import stream, vectors
from tests.analysis.stores import AWKWARD, stored

pytestmark = pytest.mark.filterwarnings("ignore:NaN for")


@pytest.fixture(scope="module")
def store(tmp_path_factory, client):
    return stored("bootstrap", tmp_path_factory, client)


def read(folder, name):
    if (folder / f"{name}.parquet").exists():
        return pd.read_parquet(folder / f"{name}.parquet")
    return pd.read_csv(folder / f"{name}.csv.gz", engine="pyarrow").replace(f"'{AWKWARD}", AWKWARD)


def recomputed(cell, function, instance, features, design=0, counts=None, **options):
    """As the export's README says, from its files alone."""
    y = read(cell, "y").query("function == @function and instance == @instance and design == @design")
    points = y.merge(read(cell, "x"))
    if counts is not None:
        points = points.merge(counts)
        points = points.loc[points.index.repeat(points["count"])]
    points = points.dropna(subset="y")
    bounds = read(cell, "bounds").merge(y[["box"]].head(1))
    x = points[bounds["variable"]].to_numpy()
    return elahpc.compute_features(x, points["y"], features, bounds[["low", "high"]].to_numpy(), **options)


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_exported_rows_give_the_stored_values(store, cli, tmp_path, format):
    assert (
        cli("export", store, "--out", tmp_path, "--format", format, "--n", 100, "--dims", 3).returncode == 0
    )
    keys, cell = ["function", "instance", "dim", "n"], tmp_path / "dim3_n100"
    estimates = read(tmp_path, "features").set_index(keys)
    replicates = read(tmp_path, "replicates").set_index([*keys, "replicate"])
    assert (len(estimates), len(replicates)) == (19, 19 * 20)
    for problem in (("bbob.f16", 2), (AWKWARD, 1)):
        found = recomputed(cell, *problem, "munoz2021")
        np.testing.assert_allclose(found, estimates.loc[(*problem, 3, 100), found.index], rtol=1e-8)
        found = recomputed(
            cell, *problem, "munoz2021", counts=read(cell, "resamples").query("replicate == 7")
        )
        exported = replicates.loc[(*problem, 3, 100, 7), found.index]
        np.testing.assert_allclose(found, exported, rtol=1e-8)
        place = dict(zip(keys, (*problem, 3, 100), strict=True), replicate=7)
        np.testing.assert_array_equal(
            exported, xr.open_zarr(store)[list(found.index)].sel(place).to_dataarray()
        )
    summaries = read(tmp_path, "summaries").query("feature == 'fdc'").set_index(keys).sort_index()
    np.testing.assert_allclose(summaries["variance"], replicates["fdc"].groupby(keys).var(ddof=0))


def test_every_column_is_described(store, cli, tmp_path):
    cli("export", store, "--out", tmp_path, "--functions", 1, "--dims", 2, "--n", 100, "--replicates", 3)
    described = pd.read_csv(tmp_path / "columns.csv")
    files = list(tmp_path.rglob("*.gz"))
    assert len(files) == 7 and described["description"].notna().all()
    for path in files:
        columns = described["column"][described["file"].str.split("/").str[-1] == path.name]
        assert set(pd.read_csv(path)) - {"x1", "x2"} == set(columns) - {"x1, x2, ..."}
        assert path.name in (tmp_path / "README.md").read_text("utf-8")


def test_independent_runs_are_exported_with_their_own_designs(tmp_path_factory, client, cli, tmp_path):
    store = stored("benchmarks", tmp_path_factory, client)
    cli(
        "export",
        store,
        "--out",
        tmp_path,
        "--functions",
        "mabbob",
        "--n",
        30,
        "--parts",
        "samples,replicates",
    )
    found = recomputed(
        tmp_path / "dim3_n30", "mabbob.f01", 40, ["r2_qi", "beta_max", "nbc.nn_nb.cor"], 4, scale_y="minmax"
    )
    row = read(tmp_path, "replicates").query("instance == 40 and replicate == 4")
    np.testing.assert_allclose(found, row[found.index].iloc[0], rtol=1e-8)
    assert not list(tmp_path.rglob("resamples*")) and not list(tmp_path.glob("summaries*"))


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_a_table_written_in_many_pieces_is_whole(store, cli, tmp_path, monkeypatch, format):
    whole = elahpc.table(elahpc.analysis.open_results(store, features=["fdc", "r2_l"], dims=[2]))
    monkeypatch.setattr(vectors, "_PIECE_VALUES", 300)
    monkeypatch.setattr(stream, "_BUFFERED_VALUES", 1000)
    cli(
        "export",
        store,
        "--out",
        tmp_path,
        "--table",
        "--format",
        format,
        "--features",
        "fdc,r2_l",
        "--dims",
        2,
    )
    pd.testing.assert_frame_equal(read(tmp_path, "table"), whole, check_exact=True, check_dtype=False)


def test_an_exported_table_says_where_its_gaps_are(store, cli, tmp_path):
    done = cli("export", store, "--out", tmp_path, "--table", "--median", "--features", "regression")
    assert "columns with NaN, and in how many rows: cn (12)" in done.stderr  # f05 is linear
    gaps = pd.read_csv(tmp_path / "columns.csv", index_col="column")["nan"]
    assert gaps.to_dict() == read(tmp_path, "table").isna().sum().to_dict()


@pytest.mark.parametrize(
    "options, message",
    [
        (["--median"], "go with --table"),
        (["--table", "--median", "--estimates"], "only one of"),
        (["--format", "parqet"], "did you mean 'parquet'"),
        (["--parts", "sample"], "did you mean 'samples'"),
    ],
)
def test_bad_options_are_named_and_leave_nothing(store, cli, tmp_path, options, message):
    done = cli("export", store, "--out", tmp_path / "out", *options)
    assert done.returncode == 2 and message in done.stderr
    assert not (tmp_path / "out").exists()
