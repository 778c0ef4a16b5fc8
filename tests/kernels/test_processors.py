"""The k-d kernels have a path for each kind of processor, and their Python bodies run with the JIT off."""

import json
import os
import subprocess
import sys

import llvmlite.binding
import numpy as np
import pytest

import elahpc
from benchmarks import plain_munoz
from tests.engine.studies import assert_same

GENERIC = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
SCRIPT = """
import json, sys, numpy as np, elahpc
for path in sys.argv[2:]:
    data = np.load(path)
    print(json.dumps(elahpc.compute_features(data[:, 1:], data[:, 0], sys.argv[1], (-5, 5)).to_dict()))
"""


def check(folder, features, sizes, **environment):
    random, expected = np.random.default_rng(3), []
    for rows in sizes:
        x = random.uniform(-5, 5, (rows, 4))[np.sort(random.integers(rows, size=rows))]
        y = np.round(np.sum(x**2 + 3 * np.sin(x), axis=1), 1)
        np.save(folder / f"{rows}.npy", np.column_stack([y, x]))
        expected.append(plain_munoz.features(x, y))
    command = [sys.executable, "-c", SCRIPT, features, *(folder / f"{rows}.npy" for rows in sizes)]
    lines = subprocess.check_output(command, env=os.environ | environment, text=True).splitlines()
    for line, plain in zip(lines, expected, strict=True):
        found = json.loads(line)
        assert found == pytest.approx({name: plain[name] for name in found}, rel=1e-8, abs=1e-8)


def test_python_bodies_give_the_same_values_with_every_index_checked(tmp_path):
    check(tmp_path, "munoz2021", [37, 260], NUMBA_DISABLE_JIT="1")


@pytest.mark.slow
def test_a_processor_without_wide_vectors_gives_the_same_values(tmp_path):
    check(tmp_path, "information", [37, 3001, 66_000], **GENERIC)


@pytest.mark.slow
def test_a_store_begun_on_another_kind_of_processor_is_finished_here(tmp_path, client):
    """Both parts have enough replicates to share a tree."""
    part = [
        "--functions",
        "1,7",
        "--dims",
        "5",
        "--n",
        "300",
        "--features",
        "information",
        "--replicates",
        "24",
    ]
    begin = [sys.executable, "-m", "elahpc", "run", "quick", *part, "--out", "out.zarr", "--workers", "1"]
    subprocess.run(begin, cwd=tmp_path, env=os.environ | GENERIC, check=True)
    study = elahpc.Study.load("quick").select(
        functions=[1, 7], dims=5, n=300, features="information", replicates=48
    )
    assert_same(elahpc.run(study, tmp_path / "out.zarr", client, progress=False), elahpc.dataset(study))


@pytest.mark.slow
@pytest.mark.skipif(not llvmlite.binding.get_host_cpu_features().get("avx2"), reason="needs AVX2")
def test_avx2_gives_the_same_values_with_short_and_long_ranks(tmp_path):
    target = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi2,+popcnt"}
    check(tmp_path, "information", [37, 3001, 66_000], **target)
