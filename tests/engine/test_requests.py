"""What a store is asked for: refusals change nothing, limits hold for each run, and requests can go."""

import errno
import os
from functools import partial

import numpy as np
import pytest
import xarray as xr
from distributed import Client, LocalCluster

import elahpc
from elahpc import InputError, RunError
from elahpc.engine import dispatch
from elahpc.features import catalogue
from elahpc.store.completion import ledger
from elahpc.store.reading import open_store
from elahpc.study import turns
from elahpc.study.resolved import resolve
from tests.engine.studies import assert_same, check_against_compute_features, small, snapshot

ONE = {"suite": "bbob", "functions": 1}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.zarr"


@pytest.fixture
def run(client, out):
    return lambda study: elahpc.run(study, out, client)


@pytest.fixture(scope="module")
def small_worker():
    """It comes only once there is work, as on clusters that adapt."""
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(n_workers=0, threads_per_worker=1, memory_limit="1.5GB", **options) as cluster:
        cluster.adapt(minimum=0, maximum=1, wait_count=1000)
        with Client(cluster, set_as_default=False) as client:
            yield client


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"dims": 100, "n": 5000}, "a worker has 1.50 GB"),
        ({"n": 60_000, "features": "r2_l"}, "stops at 100,000 rows"),
    ],
)
def test_a_refused_run_changes_nothing(run, out, small_worker, tmp_path, cli, keys, message):
    study = small(
        dims=2, n=9, features="fdc", problems=ONE, design="improved_lhs" if "stops" in message else "lhs"
    )
    with pytest.raises(InputError, match=message):
        elahpc.run(study.select(**keys), tmp_path / "new" / "out.zarr", small_worker)
    assert not list(tmp_path.iterdir())
    run(study)
    before = snapshot(out)
    with pytest.raises(InputError, match=message):
        elahpc.run(study.select(**keys), out, small_worker)
    assert snapshot(out) == before and "complete" in cli("status", out).stdout


def test_limits_hold_for_each_run_and_not_for_the_cross_product(run, out, cli):
    study = small(features="skewness", problems=ONE, replicates=1)
    run(study.select(dims=2, n=10_000))
    run(study.select(dims=100, n=5))
    assert elahpc.table(out)[["dim", "n"]].to_numpy().tolist() == [[2, 10_000], [100, 5]]
    assert "complete" in cli("status", out, "--verify").stdout


def failing_from_dim_3(instance, dim):
    def sphere(x):
        if dim > 2 and len(x) > 1:
            raise ValueError("flat only")
        return (x**2).sum(axis=1)

    return sphere


def test_a_request_can_be_withdrawn_and_made_again(run, out, cli):
    problems = {
        "factory": lambda *key: failing_from_dim_3(*key),
        "name": "flat",
        "bounds": (0, 1),
        "batch": True,
    }
    study = small(dims=2, features="fdc", problems=problems)
    before = run(study).load()
    with pytest.raises(RunError, match="flat only"):
        run(study.select(dims=[3, 4], replicates=9, features="r2_l"))
    assert "unfinished" in cli("status", out).stdout
    assert cli("withdraw", out, "--dims", 7).returncode == 2
    assert cli("withdraw", out, "--dims", 4).stdout == "withdrawn: 9 values at dim 4, n 30\n"
    assert "unfinished" in cli("status", out).stdout
    assert cli("withdraw", out).stdout == "withdrawn: 9 values at dim 3, n 30\n"
    assert "complete" in (status := cli("status", out, "--verify")).stdout and status.returncode == 0
    assert_same(xr.open_zarr(out).sel(dim=[2]), before)
    assert "nothing to withdraw" in cli("withdraw", out).stdout
    more = study.select(replicates=9, features=["fdc", "r2_l"])
    assert_same(run(more).sel(dim=[2]), elahpc.dataset(more))


@pytest.mark.parametrize("failures", [2, 99])
def test_a_passing_error_is_retried_a_few_times(run, tmp_path, monkeypatch, failures):
    monkeypatch.setattr(dispatch, "_RETRY_SECONDS", (0.01,) * 3)
    (log := tmp_path / "tries").touch()

    def make(instance, dim):
        def remote(x):
            with log.open("a") as file:
                file.write(".")
            if len(log.read_text()) <= failures:
                raise OSError(errno.ETIMEDOUT, os.strerror(errno.ETIMEDOUT))
            return x.sum(axis=1)

        return remote

    study = small(dims=2, features="r2_l", problems={"factory": make, "bounds": (0, 1), "batch": True})
    if failures == 2:
        np.testing.assert_allclose(run(study)["r2_l"], 1)
    else:
        with pytest.raises(RunError, match=r"failed 4 times.*timed out"):
            run(study)
    assert len(log.read_text()) == min(failures + 1, 4)


def test_a_task_that_itself_times_out_on_the_store_stops_the_run_with_the_cause(run, monkeypatch):
    def stalled(*arguments):
        raise OSError(errno.ETIMEDOUT, "Connection timed out", "some/file")

    monkeypatch.setattr(dispatch, "_RETRY_SECONDS", (0.01,) * 3)
    monkeypatch.setattr("elahpc.engine.work.pack_chunk", stalled)
    with pytest.raises(RunError, match=r"pack_d2_n30 failed 4 times.*timed out: 'some/file'"):
        run(small(dims=2, features="fdc", problems=ONE))


def test_a_run_whose_longest_blocks_go_first_gives_the_same_values(run, monkeypatch):
    monkeypatch.setattr(turns, "_LONGEST", 1e-3)
    monkeypatch.setattr(turns, "_SHORTEST", 0.05)
    study = small(features=["fdc", "xi_d"], replicates=30)
    order = [turn.piece for turn in turns.take_turns(resolve(study).recipe, resolve(study).cells, 2)]
    assert order != sorted(order)
    assert_same(run(study), elahpc.dataset(study))


def test_a_feature_with_other_settings_is_refused(run):
    def tail(x, y, q):
        return np.quantile(y, q).sum()

    levels = [0.1]
    study = small(dims=2, features=partial(tail, q=levels), problems=ONE)
    run(study)
    run(study.select(replicates=5, features=partial(tail, q=[0.1])))
    levels[0] = 0.9
    with pytest.raises(InputError, match=r"'tail' .* other settings"):
        run(study)


def test_a_corrected_feature_is_not_resumed_or_joined_or_read_without_a_word(run, out, monkeypatch):
    study = small(dims=2, features=["fdc", "skewness"], problems=ONE)
    run(study)
    monkeypatch.setattr(type(catalogue.FAMILY_OF["skewness"]), "revision", 2)
    with pytest.raises(InputError, match=r"'skewness' .* revision 1, and this elahpc computes revision 2"):
        run(study.select(replicates=9))
    assert run(study.select(replicates=9, features="fdc"))["fdc"].notnull().all()
    with pytest.warns(UserWarning, match="has corrected skewness"):
        elahpc.analysis.summaries(out)
    with pytest.raises(InputError, match="both hold the feature 'skewness'"):
        elahpc.table([out, elahpc.dataset(study.select(n=40))])


def test_a_dict_feature_may_have_any_key(run, cli, out):
    def own(x, y):
        return dict.fromkeys(["partial", "json", "npz", "lock", "0"], y.mean())

    for count in (2, 3):
        stored = run(small(dims=2, features=own, problems=ONE, replicates=count))
    assert stored["own.partial"].notnull().all() and cli("status", out, "--verify").returncode == 0


def test_a_dict_feature_that_raised_on_every_trial_stops_the_run(run):
    def repeats(x, y):
        if len(np.unique(y)) == len(y):
            raise ValueError("nothing is repeated")
        return {"share": len(np.unique(y)) / len(y)}

    with pytest.raises(RunError, match="returns a dict, but raised on each sample"):
        run(small(dims=2, features=repeats, problems=ONE))


def test_a_function_whose_whole_numbers_are_rounded_gets_a_warning(run):
    problems = {"name": "ticks", "callable": lambda x: 2**60 + int(1000 * x[0]), "bounds": [[0, 1]]}
    with pytest.warns(UserWarning, match="The y of 'ticks' lies near 1.15e"):
        run(elahpc.Study(n=9, features="r2_l", replicates=1, problems=problems))


def test_a_store_records_options_and_takes_others_only_under_a_suffix(run, cli, out):
    quarter = {"family": "fitness_distance", "proportion_of_best": 0.25}
    study = small(dims=2, features=quarter, problems=ONE)
    check_against_compute_features(run(study), study)
    for other in ("fitness_distance", quarter | {"proportion_of_best": 0.5}):
        with pytest.raises(InputError, match=r"was computed with .*0\.25.* a suffix"):
            run(study.select(features=other))
        with pytest.raises(InputError, match="both hold the feature"):
            elahpc.table([out, elahpc.dataset(study.select(features=other, n=40))])
    both = study.select(features=[quarter, {"family": "fitness_distance", "suffix": "_10"}], replicates=6)
    stored = run(both)
    assert_same(stored, elahpc.dataset(both))
    assert stored.attrs["options"]["fitness_distance.fd_cov"] == quarter
    assert stored["fitness_distance.fd_cov_10"].attrs["family"] == "fitness_distance"
    assert cli("status", out, "--verify").returncode == 0


def _restore(table, items):
    table.clear()
    table.update(items)


def test_a_store_with_a_family_that_this_version_lacks_opens_and_grows(run, cli, out, request):
    study = small(dims=2, features=["fdc", "pca", {"family": "moments", "suffix": "_2"}], problems=ONE)
    run(study)
    expected = elahpc.table(out)
    for table in (catalogue.FAMILY_OF, catalogue.FEATURES, catalogue.FAMILIES, catalogue._MEANINGS):
        request.addfinalizer(partial(_restore, table, dict(table)))
        for name in [name for name in table if name.startswith(("pca", "moments", "skewness", "kurtosis"))]:
            del table[name]
    assert elahpc.table(out).equals(expected)
    assert run(study.select(features="fdc", replicates=6))["fdc"].notnull().all()
    ledger.add_requests(open_store(out).store, resolve(study.select(features="fdc", replicates=9)).cells)
    assert "withdrawn" in cli("withdraw", out).stdout
    assert open_store(out).study.keys["features"] == ["fdc", "pca", {"family": "moments", "suffix": "_2"}]
