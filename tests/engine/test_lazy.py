from collections import Counter

import dask
import dask.array
import numpy as np
import pytest
import xarray as xr
from distributed import get_task_stream

import elahpc
from tests.engine.studies import assert_same, check_against_compute_features, small


@pytest.fixture(autouse=True)
def _in_this_thread():
    with dask.config.set(scheduler="sync"):
        yield


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {
            "replicates": {"scheme": "subsample", "count": 3, "fraction": 0.7},
            "design": "sobol",
            "scale_y": "minmax",
        },
        {"replicates": {"scheme": "independent", "count": 2}, "design": "uniform", "seed": 9},
        {
            "features": ["disp", "ela_distr", "ela_meta", "ic.h.max", "nbc", "pca"],
            "design": "improved_lhs",
            "n": 60,
            "replicates": {"scheme": "independent", "count": 2},
            "problems": [
                {"suite": "bbob", "functions": 3},
                {"suite": "classic", "functions": ["qing", "brown"]},
            ],
        },
    ],
)
def test_values_equal_those_of_each_replicate_computed_alone(keys):
    study = small(**keys)
    check_against_compute_features(elahpc.dataset(study).compute(), study)


def test_values_depend_neither_on_chunks_nor_on_the_selection():
    study = small(features=["munoz2021", "ela_level"], n=[40, 60])
    whole = elahpc.dataset(study, chunks=dict.fromkeys(("function", "dim", "n"), -1)).compute()
    assert_same(elahpc.dataset(study, chunks={"instance": 1, "replicate": 3}), whole)
    names = ["xi_2", "r2_q", "ela_level.mmce_mda_25"]
    part = elahpc.dataset(study.select(dims=3, n=60, functions=21, instances=2, replicates=2, features=names))
    assert_same(part, whole[names].sel(part.indexes))


def test_all_of_munoz2021_is_lazy_and_a_selection_runs_one_block_on_the_active_client(client):
    dataset = elahpc.dataset("munoz2021")
    assert dict(dataset.sizes) == {"function": 24, "instance": 15, "dim": 4, "n": 5, "replicate": 2000}
    assert all(isinstance(variable.data, dask.array.Array) for variable in dataset.values())
    wanted = dataset.sel(function="bbob.f08", dim=2, n=100).isel(replicate=slice(250)).std("replicate")
    with dask.config.set(scheduler=client), get_task_stream(client) as stream:
        spread = wanted.compute()
    assert sum("feat_d2_n100" in str(task["key"]) for task in stream.data) == 1
    assert (spread.to_dataarray() > 0).all()


def test_an_expensive_design_is_drawn_once_for_all_functions():
    study = small(design="improved_lhs", dims=2, replicates={"scheme": "independent", "count": 5})
    kinds = Counter(key[0].partition("_")[0] for key in elahpc.dataset(study).__dask_graph__())
    assert (kinds["draw"], kinds["eval"], kinds["feat"]) == (5, 5, 3)


def test_a_block_runs_once_for_all_features_and_not_before_it_is_asked_for():
    seen = []

    def counted(x, y):
        seen.append(x.shape)
        return {"low": y.min(), "high": y.max()}

    dataset = elahpc.dataset(small(features=["fdc", counted]))
    assert set(seen) == {(100, 2)}  # the trial that names its results
    seen.clear()
    dataset.sel(function="bbob.f07", dim=3).std("replicate").compute()
    assert seen == [(90, 3)] * 2 * 4


def test_problems_that_do_not_exist_are_nan():
    problems = [
        {"suite": "bbob", "functions": 1, "instances": [1, 2]},
        {"suite": "classic", "functions": "qing"},
    ]
    dataset = elahpc.dataset(small(problems=problems, features="fdc")).compute()
    assert (np.isfinite(dataset["fdc"]) == dataset["exists"]).all()
    assert int(dataset["exists"].sum()) == 3 * 2


def test_an_expensive_function_is_sent_to_run():
    with pytest.raises(elahpc.InputError, match=r"use elahpc\.run"):
        elahpc.dataset(small(problems={"callable": sum, "bounds": (0, 1)}))


@pytest.mark.parametrize("scheme", ["bootstrap", "independent"])
def test_estimates_and_reasons_equal_the_groups_of_a_store(scheme, tmp_path, client):
    problems = [
        {"suite": "bbob", "functions": 5, "instances": [1, 2]},
        {"suite": "classic", "functions": "qing"},
    ]
    study = small(features=["cn", "fdc"], problems=problems, replicates={"scheme": scheme, "count": 3})
    elahpc.run(study, tmp_path / "out.zarr", client, progress=False)
    for group in ("estimates", "reasons", "estimates/reasons"):
        lazy, stored = elahpc.dataset(study, group=group), xr.open_zarr(tmp_path / "out.zarr", group=group)
        assert_same(lazy, stored)
        assert lazy["cn"].dtype == stored["cn"].dtype and lazy["cn"].attrs == stored["cn"].attrs
    assert (lazy["cn"].sel(function="bbob.f05") > 0).all()  # a plane has no curvature
    with pytest.raises(elahpc.InputError, match="did you mean 'reasons'"):
        elahpc.dataset(study, group="reason")


def test_equal_datasets_and_their_reasons_share_their_tasks():
    seen = []

    def counted(x, y):
        seen.append(x.shape)
        return y.min()

    datasets = [
        elahpc.dataset(small(features=counted, dims=2), group=group) for group in (None, None, "reasons")
    ]
    seen.clear()
    dask.compute(*datasets)
    assert len(seen) == 6 * 4


def test_datasets_that_differ_in_anything_share_no_value():
    def scaled(factor):
        return lambda x, y: factor * y.min()

    def family(factor):
        return lambda instance, dim: lambda x: factor * x.sum()

    options = {"family": "fitness_distance", "proportion_of_best": 0.5}
    for first, second in (
        ({"seed": 1}, {"seed": 2}),
        ({"features": "fitness_distance"}, {"features": options}),
        ({"features": scaled(1)}, {"features": scaled(2)}),
        tuple({"problems": {"factory": family(k), "name": "a", "bounds": (0, 1)}} for k in (1, 2)),
    ):
        one, other = (elahpc.dataset(small(dims=2, **keys)) for keys in (first, second))
        together = dask.compute(one, other)
        assert together[1].equals(other.compute()) and not together[0].equals(together[1])
