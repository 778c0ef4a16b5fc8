import contextlib
import io
import os
import shutil
import signal
import subprocess
import sys
import warnings

import hypothesis
import pytest
from threadpoolctl import threadpool_limits

from elahpc.cli import main

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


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
    from elahpc.engine.workers import local_client

    with local_client(2, dashboard="127.0.0.1:0") as started:
        yield started
