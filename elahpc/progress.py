"""Progress on standard error: a bar in a terminal or a notebook, plain lines in a log."""

import shutil
import sys
import threading
import time
from typing import Self

from tqdm import tqdm

_LOG_SECONDS = 15.0
_LOG_SHARE = 0.05  # of the time so far passes between lines, so that a day's log has under 150
_SETTLED_SECONDS = 300.0


class _Bar(tqdm):
    monitor_interval = 0  # no thread of its own
    _lock = threading.RLock()  # the default is a semaphore, which a killed process would leak


def duration(seconds: float) -> str:
    """A length of time as people say it."""
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.1f} {unit}"
    return f"{seconds:.0f} s"


def say(message: str, enabled: bool = True) -> None:
    """Print a line, above the bar if there is one."""
    if enabled:
        _Bar.write(message, sys.stderr)


class Progress:
    """Shows `done` of `total`, in any unit of cost, and the time that the rest will take at this rate."""

    def __init__(self, title: str, total: float, done: float = 0.0, enabled: bool = True) -> None:
        self.title, self.total, self.done, self.enabled, self.is_over = title, total, done, enabled, False
        self.started = self._shown = time.monotonic()
        self.rate_from = (self.started, done)
        is_live = enabled and (sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel"))
        columns, rows = shutil.get_terminal_size()  # tqdm would draw nothing on a terminal that reports 0 × 0
        self._bar = _Bar(
            desc=title,
            total=1,
            bar_format="|{bar:20}| {desc}",
            ncols=columns - 1 if sys.stderr.isatty() else 200,
            nrows=rows,
            disable=not is_live,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        if error_type is None:
            self.done, self.is_over = self.total, True
            self._show()
        self._bar.close()

    def advance(self, amount: float = 0.0) -> None:
        self.done += amount
        in_a_log = max(_LOG_SECONDS, _LOG_SHARE * (self._shown - self.started))
        if time.monotonic() - self._shown >= (in_a_log if self._bar.disable else 0.25):
            self._show()

    def share(self) -> float:
        return min(1.0, self.done / self.total) if self.total > 0 else 1.0

    def words(self) -> str:
        now, (since, done_then) = time.monotonic(), self.rate_from
        words = f"{int(100 * self.share())}% after {duration(now - self.started)}"
        # The first tasks to end are the short ones, and a rate from those alone is far too low.
        enough = 0 if now - since > _SETTLED_SECONDS else 0.03 * (self.total - done_then)
        if self.share() < 1 and (gained := self.done - done_then) > enough:
            words += f", about {duration((now - since) * (self.total - self.done) / gained)} left"
        return words

    def _show(self) -> None:
        self._shown, self._bar.n, line = time.monotonic(), self.share(), f"{self.title}: {self.words()}"
        self._bar.set_description_str(line)
        say(line, self.enabled and self._bar.disable)
