import contextlib
import io
import os
import shutil
import signal
import socket
import subprocess
import sys
import warnings
from importlib.util import find_spec
from pathlib import Path

import hypothesis
import pytest
from threadpoolctl import threadpool_limits

from elahpc.cli import main

# For libraries that are loaded later, and for child processes: idle threads spin, and slow the other tests.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")

if os.name == "nt":  # these need a POSIX shell or POSIX signals
    collect_ignore = ["clusters", "engine/test_interruptions.py", "test_docs.py", "test_installation.py"]


@pytest.fixture(scope="session", autouse=True)
def _one_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs the command line in this process, which spares the imports."""

    def run(*arguments, input="", cwd="."):
        data = input.encode() if isinstance(input, str) else input
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data), encoding="utf-8"))
        on_termination, status = signal.getsignal(signal.SIGTERM), 0
        capsys.readouterr()
        try:
            with contextlib.chdir(cwd), warnings.catch_warnings():
                main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        finally:
            signal.signal(signal.SIGTERM, on_termination)
        return subprocess.CompletedProcess(arguments, status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def require():
    """Skips a test for want of a program, except in CI, where that is a failure."""

    def check(present, what):
        if not present:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")

    return check


@pytest.fixture(scope="session")
def cec(require):
    require(find_spec("pygmo") and find_spec("minionpy"), "the extra cec, which not all systems have")


@pytest.fixture(scope="module")
def browser(require):
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    require(program, "Chromium on the PATH")
    quiet = [
        "--disable-gpu",
        "--disable-quic",
        "--disable-background-networking",
        "--disable-component-update",
    ]
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=quiet)
        yield chromium
        chromium.close()


@pytest.fixture(scope="session")
def client():
    """Two real worker processes. It is not the default client, so only those who ask get it."""
    from elahpc.clusters.clients import local_client

    with local_client(2, dashboard="127.0.0.1:0") as started:
        yield started


@pytest.fixture(scope="module")
def slurm(require, tmp_path_factory):
    """A one-node SLURM of the module's own, which `sbatch` and `qsub` reach from here and from children."""
    require(shutil.which("slurmctld") and os.geteuid() == 0, "SLURM, and root to start it")
    script, folder = Path(__file__).parents[1] / "deploy/one-node-slurm.sh", tmp_path_factory.mktemp("slurm")
    with socket.socket() as first, socket.socket() as second:
        first.bind(("127.0.0.1", 0))
        second.bind(("127.0.0.1", 0))
        ports = f"{first.getsockname()[1]} {second.getsockname()[1]}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLURM_PORTS", ports)
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        try:
            subprocess.run([script, "start", folder], check=True)
            yield
        finally:
            subprocess.run([script, "stop", folder], check=True)


@pytest.fixture
def start():
    """Starts `elahpc ARGUMENTS` as a process group of its own, with its output in the file `log`."""
    drivers = []

    def start_in(folder, *arguments, **options):
        with (folder / "log").open("w") as log:
            options |= {"cwd": folder, "stdout": log, "stderr": log, "start_new_session": True}
            drivers.append(subprocess.Popen([sys.executable, "-m", "elahpc", *arguments], **options))
        return drivers[-1]

    yield start_in
    for driver in drivers:  # those that a failed test leaves
        driver.terminate()
        driver.wait()
