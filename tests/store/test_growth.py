"""A store takes new functions and instances: it computes only those, and ends as a fresh run does."""

import json
import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import elahpc
from elahpc import InputError
from elahpc.store.reading import open_store
from elahpc.store.y_chunks import YChunk
from elahpc.study.chunking import Chunking
from elahpc.study.inputs import Draw
from elahpc.study.recipe import Evaluated
from tests.engine.studies import assert_same, small, snapshot


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.zarr"


@pytest.fixture
def run(client, out):
    return lambda problems, into=out, **keys: elahpc.run(study_of(problems, **keys), into, client)


def mean_of_y(x, y):
    return y.mean()


def study_of(problems, **keys):
    return small(**{"dims": 2, "features": ["fdc", "cn"], "problems": problems} | keys)


def bbob(functions, instances):
    return {"suite": "bbob", "functions": functions, "instances": instances}


def shifted(log, instances):
    """A factory that notes each instance that it evaluates."""

    def make(instance, dim):
        def sphere(x):
            with open(log, "a") as file:
                file.write(f"{instance}\n")
            return ((x - instance / 20) ** 2).sum(axis=1)

        return sphere

    return {"factory": make, "name": "shifted", "bounds": (0, 1), "batch": True, "instances": instances}


def assert_whole(cli, out):
    status = cli("status", out, "--verify")
    assert status.returncode == 0 and "complete" in status.stdout, status.stdout + status.stderr


@pytest.mark.parametrize("scheme", ["bootstrap", "independent"])
def test_only_new_instances_are_evaluated_within_a_chunk_of_y_and_past_it(run, out, tmp_path, cli, scheme):
    log, replicates = tmp_path / "log", {"scheme": scheme, "count": 2}
    for instances in ([4, 9], [2, 9], "1-17"):
        grown = run([shifted(log, instances), bbob(7, instances)], replicates=replicates)
        assert_whole(cli, out)
    draws = 2 if scheme == "independent" else 1
    assert Counter(map(int, log.read_text().split())) == dict.fromkeys(range(1, 18), draws)
    fresh = run([shifted(log, "1-17"), bbob(7, "1-17")], tmp_path / "fresh.zarr", replicates=replicates)
    assert_same(grown, fresh)
    for group in (None, "estimates", "reasons", "samples/dim2_n30"):
        stored, expected = (xr.open_zarr(path, group=group) for path in (out, tmp_path / "fresh.zarr"))
        assert_same(stored.sortby("instance"), expected)


def test_only_the_features_of_new_problems_are_computed(run, tmp_path):
    log = tmp_path / "log"

    def noted(x, y):
        if len(x) == 60:  # other sizes are trials
            with open(log, "a") as file:
                file.write(".")
        return y.mean()

    run(bbob([1, 7], [1, 2]), features=noted)
    log.unlink()
    run(bbob([1, 3, 7], [1, 2, 3]), features=noted)
    assert len(log.read_text()) == (9 - 4) * (4 + 1)  # four replicates and the estimate


def test_studies_with_nothing_in_common_add_up(run, out, tmp_path, cli):
    def wing(x):
        return np.sin(9 * x[0]) * x[1]

    parts = [
        bbob(8, [3, 5]),
        {"callable": wing, "bounds": [[0, 1], [2, 3]]},
        shifted(tmp_path / "log", [2]),
        bbob([2, 8], 1),
        shifted(tmp_path / "log", [3]),
    ]
    for part in parts:
        grown = run(part)
    whole = [*parts[:2], shifted(tmp_path / "log", [2, 3]), parts[3]]
    assert_same(grown, run(whole, tmp_path / "fresh.zarr"))
    pd.testing.assert_frame_equal(elahpc.table(out), elahpc.table(tmp_path / "fresh.zarr"), rtol=1e-9)
    assert len(elahpc.Study(**grown.attrs["study"]).problems) == 4
    assert_whole(cli, out)


def test_the_first_problems_may_go_into_an_empty_folder(run, out):
    out.mkdir()
    assert_same(run(bbob(1, 1)), elahpc.dataset(study_of(bbob(1, 1))))


def test_a_dataset_that_was_opened_before_keeps_its_values(run):
    before = run(bbob(1, 1))
    expected = before.compute()
    run(bbob([1, 2], [1, 2]))
    assert_same(before, expected)


def test_a_store_that_began_small_has_no_more_chunks_than_a_fresh_one(run, out):
    run(bbob(1, 1), features="fdc")
    run(bbob("1-24", "1-3"), features="fdc")
    assert len(list((out / "fdc").glob("c.*"))) == 1


@pytest.mark.parametrize(("functions", "instances"), [(1, 1), (24, 15), (340, 1), (1, 1000), (500, 2)])
def test_room_for_more_problems_takes_none_from_those_that_are_there(functions, instances):
    chunking = Chunking.holding([(str(f), i) for f in range(functions) for i in range(instances)], 250)
    assert 24 * 10 <= chunking.function_step * chunking.instance_step <= 360
    assert min(functions, chunking.function_step) * min(instances, chunking.instance_step) == min(
        360, functions * instances
    )


def test_large_samples_have_fewer_instances_in_a_chunk_of_y(run, out, cli):
    study = {"n": 100_000, "features": "skewness", "replicates": 1}
    run(bbob(1, "1-3"), **study)
    assert_same(run(bbob(1, "1-5"), **study), elahpc.dataset(study_of(bbob(1, "1-5"), **study)))
    assert len(list(out.glob("samples/*/y/c.*"))) == 3
    assert_whole(cli, out)


@pytest.mark.filterwarnings("ignore:the store is damaged")
def test_a_growth_that_was_cut_short_leaves_the_old_store_which_can_take_other_problems(
    run, out, tmp_path, cli, monkeypatch
):
    def killed(*arguments):
        raise KeyboardInterrupt

    before = run(bbob(1, 1)).compute()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("elahpc.store.format.metadata.write_attributes", killed)
        run(bbob("1-4", "1-4"))
    assert_same(open_store(out).replicates, before)
    assert_same(run(bbob([1, 9], [1, 7])), elahpc.dataset(study_of(bbob([1, 9], [1, 7]))))
    assert np.isfinite(xr.open_zarr(out, group="samples/dim2_n30")["y"][:2, :2]).all()
    assert_whole(cli, out)


def test_a_kill_between_a_chunk_of_y_and_its_marker_damages_nothing(run, out, cli):
    run(bbob(1, 1))
    kept = snapshot(out / "progress")
    run(bbob(1, [1, 2]))
    for path, content in kept.items():
        if path.name not in ("attributes.json", "requests.json"):
            path.write_bytes(content)
    status = cli("status", out, "--verify")
    assert status.returncode == 0 and "unfinished" in status.stdout
    assert_same(run(bbob(1, [1, 2])), elahpc.dataset(study_of(bbob(1, [1, 2]))))


def test_a_marker_of_y_from_before_the_growth_is_damage_and_is_repaired(run, out, cli):
    run(bbob(1, 1))
    (marker,) = out.glob("progress/samples/*/y_*")
    old = marker.read_bytes()
    run(bbob(1, [1, 2]))
    marker.write_bytes(old)
    assert f"{marker.name} is out of date" in cli("status", out).stdout
    with pytest.warns(UserWarning, match="out of date"):
        run(bbob(1, [1, 2]))
    assert json.loads(marker.read_bytes())["positions"] == [0, 1]


@pytest.mark.filterwarnings("ignore:the store is damaged")
def test_y_of_a_problem_that_stale_attributes_lack_never_passes_for_anothers(run, out):
    run(bbob(1, 1))
    stale = (record := out / "progress/attributes.json").read_bytes()
    run(bbob([1, 2], 1))
    record.write_bytes(stale)
    with pytest.raises(InputError, match=r"holds y of bbob.f02 \(instance 1\)"):
        run(bbob([1, 3], 1))
    assert_same(run(bbob([1, 2], 1)), elahpc.dataset(study_of(bbob([1, 2], 1))))


def test_a_stale_worker_cannot_replace_y_that_is_stored(run, out):
    run(bbob(1, 1))
    stored, before = open_store(out), snapshot(out)
    x, y = stored.sample("bbob.f01", 1, 2, 30)
    other = Evaluated((x + 5) / 10, y.T * (1 + 1e-15), np.full((1, 2, 2), (-5.0, 5.0)))
    YChunk.of(stored.store, Draw(2, 30, 0), ("bbob.f01", 1)).save([("bbob.f01", 1)], other, [])
    assert snapshot(out) == before


def test_stored_bounds_win_over_those_of_todays_catalogue(run, out, monkeypatch):
    run(bbob(1, [1, 2]))
    x, _ = open_store(out).sample("bbob.f01", 2, 2, 30)
    monkeypatch.setattr("elahpc.store.samples.bounds_of", lambda label, dim: np.full((dim, 2), (0.0, 1.0)))
    np.testing.assert_array_equal(open_store(out).sample("bbob.f01", 2, 2, 30)[0], x)


def test_later_draws_leave_the_file_of_bounds_alone(run, out, tmp_path):
    problems = shifted(tmp_path / "log", [1, 2])
    run(problems, replicates={"scheme": "independent", "count": 1})
    (bounds,) = out.glob("samples/*/bounds/c.*")
    written = bounds.stat().st_mtime_ns
    run(problems, replicates={"scheme": "independent", "count": 3})
    assert bounds.stat().st_mtime_ns == written


@pytest.mark.parametrize("name", ["FDC", "Samples"])
def test_names_that_differ_in_case_are_refused_only_where_they_would_share_a_folder(run, out, name):
    features = ["fdc", f"{name}=tests.store.test_growth:mean_of_y"]
    run(bbob(1, 1), features="fdc")
    if not (out / "ZARR.JSON").exists():  # this file system tells cases apart
        assert name in run(bbob(1, 1), shutil.copytree(out, out.with_name("copy")), features=features)
        shutil.copy(out / "zarr.json", out / "ZARR.JSON")
    with pytest.raises(InputError, match=f"'{name}' and '{name.lower()}' would share a folder"):
        run(bbob(1, 1), features=features)
