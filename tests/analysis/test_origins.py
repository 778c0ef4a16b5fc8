"""What is finished, and what computed it, stays with a dataset whatever is done to it."""

import shutil
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import elahpc
from elahpc import InputError, analysis
from elahpc.store.folder import update_root
from elahpc.store.reading import open_store
from tests.engine.studies import small

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# cn is NaN on the linear f5, which is a result like any other.
STUDY = small(features=["cn", "fdc"], dims=2, replicates=3, problems={"suite": "bbob", "functions": [5, 8]})
CHANGES = {
    "none": lambda ds: ds,
    "assign": lambda ds: ds.assign(double=2 * ds["cn"]),
    "mask": lambda ds: ds.assign(high=(ds["fdc"] > 0) * 1.0),
    "arithmetic": lambda ds: ds * 1,
    "load": lambda ds: ds.compute().copy(deep=True),
    "detach": lambda ds: ds.drop_encoding().assign(high=(ds["fdc"] > 0) * 1.0),
    "rename": lambda ds: ds.rename(fdc="a"),
    "transpose": lambda ds: ds.transpose("n", ...).sortby("function", ascending=False),
}


@pytest.fixture(scope="module")
def ragged(tmp_path_factory, client):
    """Of the 2 × 2 × 5 vectors along its axes, 6 + 5 are finished."""
    path = tmp_path_factory.mktemp("ragged") / "out.zarr"
    elahpc.run(STUDY, path, client)
    elahpc.run(STUDY.select(n=40, functions=8, replicates=5), path, client)
    return path


def keys(results):
    return sorted(elahpc.table(results)[["function", "n", "replicate"]].itertuples(index=False))


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("opened_by", ["run", "xarray"])
def test_unfinished_work_stays_out(ragged, change, opened_by):
    dataset = elahpc.run(STUDY, ragged) if opened_by == "run" else xr.open_zarr(ragged)
    assert keys(CHANGES[change](dataset)) == keys(ragged) and len(keys(ragged)) == 11


@pytest.mark.parametrize("change", ["none", "assign", "mask", "load"])
def test_it_stays_out_of_a_killed_store_of_format_1(change):
    path = Path(__file__).parents[1] / "data" / "format1_killed.zarr"
    dataset = xr.open_zarr(path).rename(level="fdc")
    assert keys(CHANGES[change](dataset)) == keys(path)


def test_a_dataset_that_has_lost_its_record_says_so():
    path = Path(__file__).parents[1] / "data" / "format1_killed.zarr"
    with pytest.warns(UserWarning, match="lost track of what its store had finished"):
        assert keys(xr.open_zarr(path).drop_encoding()) == keys(path)


def test_what_a_killed_run_finished_after_its_last_note_counts(tmp_path, client):
    path = tmp_path / "out.zarr"
    elahpc.run(STUDY.select(functions=[5, 8], replicates=5), path, client)
    final = xr.open_zarr(path).attrs["finished"]
    shutil.copytree(path, early := tmp_path / "early.zarr")
    shutil.rmtree(early / "progress" / "chunks")
    none = open_store(early).replicates.attrs["finished"]["counts"]
    update_root(path, {"finished": final | {"counts": none, "final": False}})
    assert keys(CHANGES["assign"](xr.open_zarr(path))) == keys(path)
    assert keys(xr.open_zarr(path)[["fdc"]].drop_encoding()) == keys(path)


def test_a_dataset_in_memory_keeps_its_own_state_when_the_store_moves_on_or_is_replaced(
    ragged, tmp_path, client
):
    path = shutil.copytree(ragged, tmp_path / "out.zarr")
    loaded, expected = xr.open_zarr(path).load(), elahpc.table(path)
    elahpc.run(STUDY.select(n=[30, 40], replicates=5), path, client)
    pd.testing.assert_frame_equal(elahpc.table(loaded), expected)
    shutil.rmtree(path)
    elahpc.run(STUDY.model_copy(update={"seed": 2, "n": [30, 40], "replicates": 5}), path, client)
    pd.testing.assert_frame_equal(elahpc.table(loaded), expected)
    assert analysis.summaries(loaded)["estimate"].isna().all()


@pytest.mark.parametrize("in_memory", [False, True])
def test_changed_values_lose_the_stores_estimates_and_the_others_keep_them(ragged, in_memory):
    dataset, stored = xr.open_zarr(ragged), analysis.summaries(ragged).set_index("feature")
    dataset = dataset.load() if in_memory else dataset
    dataset["fdc"] *= 1000
    found = analysis.summaries(dataset).set_index("feature")
    pd.testing.assert_frame_equal(found.loc["cn"], stored.loc["cn"])
    assert found.loc["fdc", "estimate"].isna().all()
    np.testing.assert_allclose(found.loc["fdc", "value"], 1000 * stored.loc["fdc", "median"])
    assert set(analysis.evidence(dataset, "replicate_shifts")["feature"]) == {"cn"}
    with pytest.raises(InputError, match="unchanged values"):
        elahpc.table(dataset, values="estimates")


def own_problem(n, **keys):
    problem = {"name": "wing", "factory": lambda instance, dim: sum, "bounds": (0, 1)}
    return elahpc.dataset(small(dims=2, n=n, features="fdc", problems=[problem | keys, *STUDY.problems]))


@pytest.mark.parametrize("keys", [{"version": 2}, {"maximize": True}, {"bounds": (0, 2)}])
def test_two_problems_of_one_name_are_not_joined(keys):
    both = [own_problem(9), own_problem(12, **keys)]
    with pytest.raises(InputError, match=f"both hold the problem 'wing', but with {next(iter(keys))}"):
        elahpc.table(both)
    assert len(elahpc.table(analysis.open_results(both, functions=["bbob"]))) == 2 * 2 * 4


def test_two_features_of_one_name_are_not_joined():
    both = [elahpc.dataset(STUDY.select(n=n, features=lambda x, y, q=[n]: q[0])) for n in (9, 12)]
    with pytest.raises(InputError, match="both hold the feature 'lambda'"):
        elahpc.table(both)


def test_a_table_of_two_scalings_gets_a_warning_and_one_of_one_does_not():
    first = STUDY.select(functions=8)
    with warnings.catch_warnings(action="error"):
        elahpc.table([elahpc.dataset(first), elahpc.dataset(first.select(n=40))])
    scaled = first.model_copy(update={"n": 40, "scale_y": "minmax"})
    with pytest.warns(UserWarning, match=r"differ in scale_y \(minmax, none\)"):
        elahpc.table([elahpc.dataset(first), elahpc.dataset(scaled)])
