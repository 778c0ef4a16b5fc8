"""A small process that ends a `caller`, and all that it started, once its worker closes it or dies.

The caller cannot do that itself: a hung call may hold Python's interpreter lock. The guard waits for the
end of its standard input, which comes however the worker ends.
"""

import os
import signal
import sys
import time
from contextlib import suppress

import psutil

_GRACE_SECONDS = 2.0  # for a short call to be journalled, and for the function's own clean-up


def kill_family(leader: psutil.Process) -> None:
    """Kill a process that leads a group, its descendants, and the orphans in its group."""
    family = [leader]
    with suppress(psutil.Error):
        family += leader.children(recursive=True)
    for process in family:
        with suppress(psutil.Error):
            process.kill()
    if hasattr(os, "killpg"):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader.pid, signal.SIGKILL)


def main() -> None:
    with suppress(psutil.NoSuchProcess):
        caller = psutil.Process(int(sys.argv[1]))
        sys.stdin.buffer.read()
        deadline = time.monotonic() + _GRACE_SECONDS
        with suppress(psutil.NoSuchProcess):
            while caller.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(0.01)
        kill_family(caller)


if __name__ == "__main__":
    main()
