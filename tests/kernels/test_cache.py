"""The cache of compiled kernels, between real processes."""

import os
import subprocess
import sys

import numpy as np
import pytest

from elahpc.kernels.jit import COMPILING

MODULE = """
import numpy as np
from elahpc.kernels.jit import kernel

@kernel()
def total(values):
    found = 0.0
    for value in values:
        found += value
    return found
"""
CALL = "import numpy as np, own; {before}; print(own.total(np.arange(5, dtype='{kind}')))"
GENERIC = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}


@pytest.fixture
def start(tmp_path):
    (tmp_path / "own.py").write_text(MODULE)

    def started(*arguments, **environment):
        environment |= {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(
            [sys.executable, *arguments], cwd=tmp_path, env=os.environ | environment, **pipes
        )

    return started


def call(start, kind="f8", before="pass", **environment):
    return start("-c", CALL.format(kind=kind, before=before), **environment)


def compilations(*processes):
    """How many said that they compiled. All must give the right sum."""
    outputs = [process.communicate() for process in processes]
    assert [out for out, _ in outputs] == ["10.0\n"] * len(processes), outputs
    return sum(COMPILING in err for _, err in outputs)


def test_processes_that_start_at_once_compile_each_kind_once_and_leave_it_usable(start):
    kinds = [{"kind": "f8"}, {"kind": "i4"}, {"kind": "f8", **GENERIC}]
    assert compilations(*[call(start, **kind) for kind in kinds * 2]) == len(kinds)
    assert compilations(*[call(start, **kind) for kind in kinds]) == 0


@pytest.mark.skipif(os.name == "nt", reason="needs fcntl")
def test_without_locks_each_compiles_and_the_cache_is_still_right(start):
    no_locks = "import fcntl; fcntl.flock = lambda *_: open('/no/such/lock')"
    assert compilations(*[call(start, kind, no_locks) for kind in ("f8", "i4")]) == 2
    assert compilations(*[call(start, kind) for kind in ("f8", "i4")]) == 0


def test_a_file_that_is_cut_short_or_holds_another_kernel_is_compiled_again(start, tmp_path):
    assert compilations(call(start, "f8"), call(start, "i4")) == 2
    first, second = tmp_path.rglob("own.total*.nbc")
    second.write_bytes(content := first.read_bytes())
    first.write_bytes(content[:-100])
    assert compilations(call(start, "f8"), call(start, "i4")) == 2
    assert compilations(call(start, "f8"), call(start, "i4")) == 0


def test_a_cache_that_vanishes_after_the_import_stops_nothing(start):
    assert compilations(call(start, before="import shutil; shutil.rmtree('cache'); open('cache', 'w')")) == 1


def test_an_edited_kernel_is_compiled_again(start, tmp_path):
    (tmp_path / "own.py").write_text(MODULE.replace("0.0", "1.00"))  # Python goes by size and second
    assert call(start).communicate()[0] == "11.0\n"
    (tmp_path / "own.py").write_text(MODULE)
    assert compilations(call(start)) == 1
    assert len(list(tmp_path.rglob("own.total*.nbc"))) == 1


@pytest.mark.slow
def test_a_first_table_says_that_it_compiles_and_leaves_out_the_kernels_for_large_jobs(start, tmp_path):
    x = np.random.default_rng(0).random((500, 10))
    np.save(tmp_path / "sample.npy", np.column_stack([x, np.sin(3 * x).sum(axis=1)]))
    out, err = start("-m", "elahpc", "features", "sample.npy").communicate()
    assert "xi_2" in out and err.count(COMPILING) == 1
    compiled = {path.name.partition("-")[0] for path in tmp_path.rglob("*.nbc")}
    assert "shared_tree._grow_trees" in compiled and "narrow.narrow_entropy" not in compiled


@pytest.mark.slow
def test_a_run_says_once_that_its_workers_compile(start):
    part = ["--dims", "2", "--n", "20,30", "--features", "fdc", "--replicates", "2", "--workers", "2"]
    for store, lines in (("first.zarr", 1), ("second.zarr", 0)):
        _, err = (process := start("-m", "elahpc", "run", "quick", *part, "--out", store)).communicate()
        assert process.returncode == 0 and err.count(COMPILING) == lines, err
