import json
import os
import re
import subprocess
import sys
import warnings
from collections import Counter

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import elahpc
from elahpc import InputError
from elahpc.features.reasons import Reason
from elahpc.store.disk import locked
from tests.engine.studies import BBOB, assert_same, small, snapshot


@pytest.fixture
def run(client, tmp_path):
    return lambda study, name="out.zarr": elahpc.run(study, tmp_path / name, client, progress=False)


@pytest.fixture(scope="module")
def finished(client, tmp_path_factory):
    path = tmp_path_factory.mktemp("finished") / "out.zarr"
    elahpc.run(small(), path, client, progress=False)
    return path


@pytest.mark.parametrize(
    "keys",
    [
        {
            "replicates": {"scheme": "subsample", "count": 3},
            "scale_y": "minmax",
            "features": ["beta_max", "ic.m0"],
        },
        {"replicates": {"scheme": "independent", "count": 3}, "design": "improved_lhs", "features": "nbc"},
        {"replicates": 260, "features": "fdc", "problems": [BBOB, {"suite": "classic", "functions": "qing"}]},
    ],
)
def test_the_store_equals_the_lazy_dataset(run, keys):
    stored = run(small(**keys))
    assert_same(stored, elahpc.dataset(small(**keys)))
    assert stored.attrs["scale_y"] == keys.get("scale_y", "none")


def test_xarray_alone_opens_the_store_without_a_warning(finished):
    with warnings.catch_warnings(action="error"):
        stored = xr.open_zarr(finished)
    assert stored["xi_2"].dims == ("function", "instance", "dim", "n", "replicate")
    assert stored["sample_size"].values.tolist() == [[60], [90]]
    assert_same(stored, elahpc.dataset(small()))


def test_estimates_are_the_features_of_the_stored_samples(finished):
    sample = (
        xr.open_zarr(finished, group="samples/dim3_n30").sel(function="bbob.f21", instance=2).isel(draw=0)
    )
    x = 10 * sample["design"].values - 5
    np.testing.assert_allclose(sample["y"], elahpc.problem("bbob.f21", 3, 2)(x), rtol=1e-12)
    expected = elahpc.compute_features(x, sample["y"], bounds=(-5, 5))
    found = xr.open_zarr(finished, group="estimates").sel(function="bbob.f21", instance=2, dim=3, n=30)
    np.testing.assert_allclose(found[list(expected.index)].to_dataarray(), expected, rtol=1e-9)


def test_a_nan_is_stored_with_its_reason_and_is_not_computed_again(run, tmp_path, client, capsys):
    study = small(features=["cn", "r2_l"], problems={"suite": "bbob", "functions": 5})
    stored = run(study)
    assert stored["cn"].isnull().all() and stored["r2_l"].notnull().all()
    assert (xr.open_zarr(tmp_path / "out.zarr", group="reasons")["cn"] == Reason.NO_CURVATURE).all()
    elahpc.run(study, tmp_path / "out.zarr", client)
    assert "nothing to compute" in capsys.readouterr().err


def test_growing_computes_only_what_is_new_and_asking_for_less_removes_nothing(run, tmp_path):
    log = str(tmp_path / "calls")

    def noted(x, y):
        with open(f"{log}{os.getpid()}", "a") as file:  # Windows loses lines that two processes append
            file.write(f"{len(x)}:{y.sum()}\n" * (len(x) not in (100, 400)))  # those are trials
        return y.std()

    first = small(features=["fdc", noted], dims=3)
    run(first)
    run(first.select(replicates=60, functions=7))
    run(first.select(features=["entropy", noted], n=[20, 30], dims=[2, 3]))
    whole = first.select(features=["fdc", noted, "entropy"], n=[20, 30], dims=[2, 3], replicates=60)
    run(whole)
    stored = run(first.select(replicates=1))
    sizes = Counter(
        line.split(":")[0] for path in tmp_path.glob("calls*") for line in path.read_text().split()
    )
    assert sizes == {"40": 6 * 61, "60": 2 * 6 * 61, "90": 6 * 61}
    assert_same(stored, elahpc.dataset(whole))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"seed": 2}, "its seed is 1, and the study's 2"),
        ({"design": "sobol"}, "its design is 'lhs'"),
        ({"scale_y": "minmax"}, "its scale_y is 'none'"),
        ({"replicates": {"scheme": "independent"}}, "its scheme is 'bootstrap'"),
    ],
)
def test_a_conflicting_study_is_refused_with_nothing_touched(finished, keys, message):
    before = snapshot(finished)
    with pytest.raises(InputError, match=message):
        elahpc.run(small(**keys), finished)
    assert snapshot(finished) == before


def test_a_busy_store_is_refused_and_its_status_can_be_read(finished, cli):
    before = snapshot(finished)
    with locked(finished / "progress" / "lock"):
        with pytest.raises(InputError, match="is busy"):
            elahpc.run(small(replicates=9), finished)
        assert "a run is under way" in cli("status", finished).stdout
    assert snapshot(finished) == before
    assert "100% of values computed, complete" in cli("status", finished).stdout


def test_status_gives_each_cell_its_own_replicates(run, tmp_path, cli):
    for dim, count in ((2, 3), (3, 4), (2, 7), (2, 5)):
        run(small(dims=dim, n=10, replicates=count))
    rows = [line.split() for line in cli("status", tmp_path / "out.zarr").stdout.splitlines()[-2:]]
    assert rows == [["2", "10", "7", "42", "100%", "100%"], ["3", "10", "4", "24", "100%", "100%"]]


def test_status_counts_the_designs_that_features_wait_for(run, tmp_path, cli):
    fresh = {"scheme": "independent", "count": 3}
    run(small(design="improved_lhs", dims=2, n=10, replicates=fresh))
    assert "designs drawn" not in cli("status", tmp_path / "out.zarr").stdout
    (tmp_path / "out.zarr" / "progress" / "samples" / "dim2_n10" / "design_1.json").unlink()
    assert "2 of 3 designs drawn" in cli("status", tmp_path / "out.zarr").stdout


def test_a_resumed_run_counts_its_drawn_designs_as_done(run, tmp_path, client, capsys):
    study = small(design="improved_lhs", dims=10, n=200, replicates=1, features="skewness")
    run(study)
    elahpc.run(study.select(replicates=2), tmp_path / "out.zarr", client)
    assert int(re.search(r"(\d+)% is done already", capsys.readouterr().err)[1]) > 80


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("out", "my thesis", "not an elahpc store"),
        ("out/notes.txt", "my thesis", "not an elahpc store"),
        ("out/zarr.json", json.dumps({"attributes": {}}), "not an elahpc store"),
        ("out/zarr.json", json.dumps({"attributes": {"elahpc_format": 99}}), "upgrade elahpc"),
    ],
)
def test_an_out_that_holds_something_else_is_refused(cli, tmp_path, name, content, message):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(content)
    result = cli("run", "quick", "--out", tmp_path / "out")
    assert result.returncode == 2 and message in result.stderr
    assert snapshot(tmp_path) == {tmp_path / name: content.encode()}


def test_the_command_joins_a_scheduler_and_ends_with_a_table(cli, client, tmp_path):
    selection = ["--dims", "2", "--n", "50", "--replicates", "5", "--functions", "1-3"]
    result = cli(
        "run", "quick", *selection, "--out", tmp_path / "out", "--scheduler", client.scheduler.address
    )
    assert result.returncode == 0
    assert "dashboard: http://127.0.0.1:" in result.stderr and "100% after" in result.stderr
    line = next(line for line in result.stdout.splitlines() if line.startswith("r2_l ")).split()
    values = xr.open_zarr(tmp_path / "out")["r2_l"].values.reshape(15, 5)
    assert float(line[1]) == pytest.approx(np.median(np.median(values, axis=1)), rel=1e-3)
    bias = np.sqrt(stats.chi2.median(4) / 4)  # of the median standard deviation of five normal values
    assert float(line[3]) == pytest.approx(np.median(values.std(axis=1, ddof=1)) / bias, rel=1e-3)


def test_a_script_needs_no_guard_and_its_workers_have_one_thread(tmp_path):
    (tmp_path / "script.py").write_text(
        "import elahpc, numba, threadpoolctl\n"
        "def threads(x, y):\n"
        "    pools = [pool['num_threads'] for pool in threadpoolctl.threadpool_info()]\n"
        "    return max(numba.config.NUMBA_NUM_THREADS, *pools)\n"
        "study = elahpc.Study(dims=2, n=9, replicates=1, features=threads, problems={'suite': 'bbob'})\n"
        "print(float(elahpc.run(study, 'out.zarr', workers=1)['threads'].max()))\n"
    )
    many = os.environ | {"OPENBLAS_NUM_THREADS": "2", "NUMBA_NUM_THREADS": "2"}
    assert (
        subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, env=many, text=True) == "1.0\n"
    )


def test_a_function_that_is_not_defined_at_the_dims_is_left_out_until_the_store_grows(run):
    study = small(dims=2, features="fdc", problems={"suite": "classic", "functions": ["qing", "pinter_1"]})
    with pytest.warns(UserWarning, match="not defined at these dims: classic.pinter_1"):
        run(study)
    computed = run(study.select(dims=3))["fdc"].notnull().all(["instance", "n", "replicate"])
    assert computed.sel(function="classic.qing").values.tolist() == [True, True]
    assert computed.sel(function="classic.pinter_1").values.tolist() == [False, True]
