import os
import subprocess
import sys
from pathlib import Path

import pytest

import elahpc

SCRIPT = """
import elahpc
assert elahpc.__file__.startswith("{folder}")
study = elahpc.Study.load("quick").select(dims=2, n=20, replicates=2, functions=8, features="r2_l")
print(float(elahpc.run(study, "out.zarr", workers=1)["r2_l"].sum()))
"""


@pytest.mark.slow
def test_a_wheel_runs_outside_the_checkout_where_no_cache_can_be_written(tmp_path):
    """Root may write anywhere, so files stand where the caches' folders would go."""
    folder, root = tmp_path / "installed", Path(__file__).parents[1]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-compile", "-t", folder, root],
        check=True,
    )
    for package in folder.rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    assert (folder / "elahpc/report/page.html").exists() and (folder / "bin/elahpc").exists()
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    environment |= {"PYTHONPATH": str(folder), "XDG_CACHE_HOME": os.devnull}
    command = [sys.executable, "-c", SCRIPT.format(folder=folder)]
    found = float(subprocess.check_output(command, cwd=tmp_path, env=environment))
    study = elahpc.Study.load("quick").select(dims=2, n=20, replicates=2, functions=8, features="r2_l")
    assert found == pytest.approx(float(elahpc.dataset(study)["r2_l"].sum()))
