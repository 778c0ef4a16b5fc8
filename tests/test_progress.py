import os
import subprocess
import sys

import pytest

SCRIPT = """
import time
from elahpc.progress import Progress, say

with Progress("Work", 4, done=1) as progress:
    time.sleep(0.3)
    progress.advance(1)
    say("halfway")
"""


def test_a_terminal_gets_a_bar_even_if_it_reports_no_size():
    ours, theirs = pytest.importorskip("pty").openpty()
    subprocess.run([sys.executable, "-c", SCRIPT], stderr=theirs, check=True)
    os.close(theirs)
    with os.fdopen(ours, "rb", buffering=0) as terminal:
        frames = terminal.read(1 << 16).decode().split("\r")
    assert any(frame.startswith("|") and "Work: 50% after" in frame and "left" in frame for frame in frames)
    assert "halfway" in frames and "Work: 100%" in frames[-2]


def test_a_log_gets_plain_lines_and_few():
    lines = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, check=True).stderr.split(
        b"\n"
    )
    assert [line[:16] for line in lines] == [b"halfway", b"Work: 100% after", b""]
