"""What the engine's tests share: small studies, an independent account of their values, and processes."""

import time
from itertools import product

import numpy as np
import xarray as xr

import elahpc
from elahpc.sampling.designs import draw_design, to_bounds
from elahpc.sampling.schemes import replicate_counts
from elahpc.study.resolved import resolve

BBOB = {"suite": "bbob", "functions": [1, 7, 21], "instances": [1, 2]}

# Each call of `paced` takes a while and leaves a line, so that a test can interrupt a run and count repeats.
PACED_MODULE = """
import os, time

def paced(x, y):
    if x.shape[0] == 60:
        time.sleep(float(os.environ.get("PAUSE", 0.02)))
        with open(os.path.join(os.path.dirname(__file__), "calls"), "a") as calls:
            calls.write(f"{os.getpid()}\\n")
    else:
        time.sleep(0.1)  # the trial that `plan` times
    return y.mean()
"""
PACED_STUDY = """
features = ["fdc", "entropy", "paced_feature:paced"]
dims = [2]
n = [30]
replicates = {count}

[[problems]]
suite = "bbob"
functions = [1, 7]
"""


def small(**keys):
    return elahpc.Study(**{"dims": [2, 3], "n": [30], "replicates": 4, "problems": BBOB} | keys)


def check_against_compute_features(dataset, study):
    """Spells out each replicate's rows, with no blocks, no counts and nothing shared."""
    scheme, fraction = study.replicates.scheme, study.replicates.fraction
    for (label, instance), dim, n, number in product(
        resolve(study).problems.keys, study.dims, study.n, dataset.replicate.values
    ):
        problem = elahpc.problem(label, dim, instance)
        unit = draw_design(study.design, dim * n, dim, study.seed, number * (scheme == "independent"))
        counts = replicate_counts(scheme, dim * n, dim, study.seed, number, fraction)
        x = np.repeat(to_bounds(unit, problem.bounds), counts, axis=0)
        expected = elahpc.compute_features(
            x, problem(x), study.features, problem.bounds, scale_y=study.scale_y
        )
        found = dataset.sel(function=label, instance=instance, dim=dim, n=n, replicate=number)
        np.testing.assert_allclose(
            found[list(expected.index)].to_dataarray(), expected, rtol=1e-8, atol=1e-10
        )


def assert_same(found, expected):
    xr.testing.assert_allclose(found.compute(scheduler="sync"), expected.compute(scheduler="sync"), rtol=1e-9)


def paced_study(folder, count):
    """Writes study.toml, and returns the values that it must end with."""
    (folder / "paced_feature.py").write_text(PACED_MODULE)
    (folder / "study.toml").write_text(PACED_STUDY.format(count=count))

    def paced(x, y):
        return y.mean()

    problems = {"suite": "bbob", "functions": [1, 7]}
    return elahpc.dataset(
        small(features=["fdc", "entropy", paced], dims=2, replicates=count, problems=problems)
    )


def calls(folder):
    """The process behind each call of `paced` so far."""
    path = folder / "calls"
    return [int(line) for line in path.read_text().split()] if path.exists() else []


def has_saved_a_block(store):
    return any(store.glob("progress/parts/**/*.npz"))


def wait_until(condition, seconds=150):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
