import subprocess
import sys

import pytest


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
