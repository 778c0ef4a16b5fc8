import numpy as np
import pandas as pd
import pytest
import xarray as xr

import elahpc
from tests.analysis.stores import stored, without_cell
from tests.analysis.synthetic import AXES, results


@pytest.fixture(scope="module")
def store(tmp_path_factory, client):
    return stored("benchmarks", tmp_path_factory, client)


def by_xarray(dataset):
    frame = dataset.to_dataframe()
    return frame[frame["exists"]].drop(columns=["exists", "sample_size"]).sort_index()


@pytest.mark.parametrize("values", ["replicates", "median", "estimates"])
def test_there_is_a_row_for_each_vector_that_exists_and_no_padding(store, values):
    dataset = xr.open_zarr(store, group="estimates" if values == "estimates" else None).load()
    expected = by_xarray(dataset.median("replicate") if values == "median" else dataset)
    table = elahpc.table(store, values=values)
    assert len(table) == 32 * 2 * (5 if values == "replicates" else 1)
    table = table.set_index(expected.index.names).sort_index()
    assert list(table.index) == list(expected.index)
    np.testing.assert_allclose(table, expected[table.columns])


def test_pflacco_names_change_only_the_headings():
    given = results({"ic.h.max": np.ones((2, 1, 1, 1, 1)), "mine": 2})
    assert list(elahpc.table(given, pflacco_names=True)) == [*AXES, "ic.h_max", "mine"]


def test_columns_with_nan_or_infinite_values_are_named_and_counted():
    gaps = np.reshape([1, np.nan, np.nan, np.inf], (1, 1, 1, 1, 4))
    with pytest.warns(UserWarning) as caught:
        table = elahpc.table(results({"gaps": gaps, "whole": 1}))
    assert [str(warning.message)[-8:] for warning in caught] == ["gaps (2)", "gaps (1)"]
    assert table.attrs == {"nan": {"gaps": 2}, "infinite": {"gaps": 1}}


def test_unfinished_work_gives_no_rows_and_a_warning(store, tmp_path):
    unfinished = without_cell(store, 3, 60, tmp_path)
    for given in (unfinished, xr.open_zarr(unfinished)):
        with pytest.warns(UserWarning, match="unfinished"):
            assert set(elahpc.table(given)["n"]) == {30}


def test_a_selection_by_xarray_or_by_name_gives_the_same_rows(store):
    by_name = elahpc.analysis.open_results(
        store, functions=[8], n=[60], replicates=2, features=["nbc.nn_nb.cor"]
    )
    selected = xr.open_zarr(store)[["nbc.nn_nb.cor"]].sel(function="bbob.f08", n=[60], replicate=[0, 1])
    assert len(elahpc.table(by_name)) == 4
    pd.testing.assert_frame_equal(elahpc.table(selected), elahpc.table(by_name))
