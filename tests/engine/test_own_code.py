"""Users' own problems and features in a run."""

import ctypes
import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
import xarray as xr

import elahpc
from elahpc import InputError, RunError, Study
from elahpc.sampling.designs import draw_design, to_bounds
from tests.engine.studies import assert_same, small, wait_until

BOUNDS = [[0, 1], [10, 200]]
X = to_bounds(draw_design("lhs", 60, 2, seed=1), np.array(BOUNDS))
Y = np.sin(9 * X[:, 0]) * X[:, 1]
MODEL = """
import math, os, time

def drag(x):
    with open(os.path.join(os.path.dirname(__file__), "calls"), "a") as calls:
        calls.write(f"{os.getppid()} {x[0]}\\n")
    print("solver output")
    time.sleep(0.08)
    return math.sin(9 * x[0]) * x[1]
"""


@pytest.fixture
def run(client, tmp_path):
    return lambda study: elahpc.run(study, tmp_path / "out.zarr", client)


def own(function, **keys):
    return Study(n=30, replicates=3, problems={"name": "wing", "callable": function, "bounds": BOUNDS} | keys)


def check_estimates(folder, x, y):
    expected = elahpc.compute_features(x, y, bounds=BOUNDS)
    found = xr.open_zarr(folder / "out.zarr", group="estimates")[list(expected.index)]
    np.testing.assert_allclose(found.to_dataarray().squeeze(), expected, rtol=1e-9)


def test_a_closure_is_called_once_for_each_point_however_the_study_grows(run, tmp_path, capsys):
    log = tmp_path / "calls"

    def lift(x):
        with log.open("a") as file:
            file.write(f"{x[0]}\n")
        return np.sin(9 * x[0]) * x[1]

    study = own(lift, maximize=True, version=1)
    run(study.select(features="fdc"))
    run(study.select(replicates=8))
    assert "reusing 60 saved evaluations of 'wing'" in capsys.readouterr().err
    assert sorted(map(float, log.read_text().split())) == sorted(X[:, 0])
    check_estimates(tmp_path, X, -Y)
    np.testing.assert_allclose(
        xr.open_zarr(tmp_path / "out.zarr", group="samples/dim2_n30")["y"].squeeze(), Y
    )
    for change, message in (
        ({"version": 2}, "version"),
        ({"maximize": False}, "maximize"),
        ({"bounds": [[0, 2], [10, 200]]}, "bounds"),
    ):
        with pytest.raises(InputError, match=f"'wing' has {message}"):
            run(own(lift, **{"maximize": True, "version": 1} | change))


@pytest.mark.parametrize("batch", [False, True])
def test_calls_that_raise_return_nan_or_crash_are_recorded_and_the_rest_are_used(run, tmp_path, cli, batch):
    raises, is_nan, crashes = X[[4, 9, 41], 0]

    def fragile(x):
        if np.any(x[..., 0] == raises):
            raise ValueError("the mesh folded")
        if np.any(x[..., 0] == crashes):
            ctypes.string_at(0)
        return np.where(x[..., 0] == is_nan, np.nan, np.sin(9 * x[..., 0]) * x[..., 1])

    with pytest.warns(UserWarning, match="'wing' lost 3 of 60 evaluations"):
        run(own(fragile, batch=batch))
    check_estimates(tmp_path, np.delete(X, [4, 9, 41], axis=0), np.delete(Y, [4, 9, 41]))
    lost = map(json.loads, cli("status", tmp_path / "out.zarr", "--failures").stdout.splitlines())
    caught = f"OSError: exception: access violation reading 0x{0:016}"  # by ctypes, on Windows
    crash = caught if os.name == "nt" else "its process died of SIGSEGV"
    assert [(call["x"], call["message"]) for call in lost] == [
        (X[4].tolist(), "ValueError: the mesh folded"),
        (X[9].tolist(), "returned nan"),
        (X[41].tolist(), crash),
    ]


def test_a_function_that_fails_everywhere_stops_early_with_its_traceback_and_can_be_mended(run, tmp_path):
    log = tmp_path / "calls"

    def mistyped(x):
        with log.open("a") as file:
            file.write(".")
        return x[2]

    with pytest.raises(RunError, match=r"(?s)failed on all of its first.*line \d+, in mistyped.*IndexError"):
        run(own(mistyped).select(n=[30, 2000]))
    assert len(log.read_text()) < 1000
    run(own(lambda x: np.sin(9 * x[0]) * x[1]))
    sample = xr.open_zarr(tmp_path / "out.zarr", group="samples/dim2_n30")
    np.testing.assert_allclose(sample["y"].squeeze(), Y)


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_kills_repeat_only_the_calls_in_flight_and_reading_needs_no_user_code(start, tmp_path):
    (tmp_path / "model.py").write_text(MODEL)
    (tmp_path / "study.toml").write_text(f"n = 30\n[[problems]]\ncallable = 'model:drag'\nbounds = {BOUNDS}")
    (log := tmp_path / "calls").touch()
    command = ("run", "study.toml", "--out", "out.zarr", "--workers", "2")

    def callers():
        return [int(line.split()[0]) for line in log.read_text().splitlines()]

    driver = start(tmp_path, *command)
    wait_until(lambda: len(set(callers())) == 2)
    os.kill(callers()[-1], signal.SIGKILL)
    wait_until(lambda: len(callers()) > 45)
    os.killpg(driver.pid, signal.SIGKILL)
    driver.wait()
    assert start(tmp_path, *command).wait() == 0
    assert 60 <= len(callers()) <= 62
    check_estimates(tmp_path, X, Y)

    (tmp_path / "model.py").write_text("raise SystemExit('imported')")
    reader = "import elahpc; print(len(elahpc.table('out.zarr')))"
    assert subprocess.check_output([sys.executable, "-c", reader], cwd=tmp_path, text=True) == "100\n"


def test_a_factory_of_ioh_problems_equals_the_suite(run):
    def make(instance, dim):
        import ioh

        return ioh.get_problem(21, instance, dim)

    stored = run(small(problems={"name": "mine", "factory": make, "instances": [1, 2]}))
    suite = elahpc.dataset(small().select(functions=21))
    assert_same(stored.squeeze("function", drop=True), suite.squeeze("function", drop=True))


def test_an_edited_feature_is_refused_and_can_be_added_beside_the_old_one(start, tmp_path, cli):
    (tmp_path / "mine.py").write_text("def rough(x, y):\n    return y.max()\n")
    command = "run quick --dims 2 --n 20 --replicates 2 --functions 1 --out out.zarr --workers 1 --features"
    assert start(tmp_path, *command.split(), "mine:rough").wait() == 0
    (tmp_path / "mine.py").write_text("def rough(x, y):\n    return y.max() + 1\n")
    assert start(tmp_path, *command.split(), "mine:rough").wait() == 2
    assert "write 'rough_v2=mine:rough'" in (tmp_path / "log").read_text()
    assert start(tmp_path, *command.split(), "rough_v2=mine:rough").wait() == 0
    stored = xr.open_zarr(tmp_path / "out.zarr")
    np.testing.assert_allclose(stored["rough_v2"] - stored["rough"], 1)


def test_a_feature_that_raises_is_nan_with_its_message(run):
    def picky(x, y):
        if x.shape[1] == 3:
            raise ValueError("flat only")
        return len(np.unique(x, axis=0))

    with pytest.warns(UserWarning, match="'picky' is NaN where it raised ValueError: flat only"):
        stored = run(small(features=["fdc", picky])).compute()
    assert stored["picky"].sel(dim=3).isnull().all() and stored["fdc"].notnull().all()
    assert (stored["picky"].sel(dim=2) < 60).all()  # it got the resampled rows, repeats and all
