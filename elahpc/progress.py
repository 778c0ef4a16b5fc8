"""Progress on standard error: a bar in a terminal or a notebook, plain lines in a log."""

import sys
import time
from types import TracebackType
from typing import Any, Self

from rich.console import Console
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

_LOG_SECONDS = 15.0
_LOG_SHARE = 0.05  # of the time so far passes between lines, so that a day's log has under 150
_BAR_SECONDS = 0.25
_SETTLED_SECONDS = 300.0


def duration(seconds: float) -> str:
    """A length of time as people say it."""
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.1f} {unit}"
    return f"{seconds:.0f} s"


class Progress:
    """Shows `done` of `total`, in any unit of cost, and the time that the rest will take at this rate."""

    def __init__(self, title: str, total: float, done: float = 0.0, enabled: bool = True) -> None:
        self._title, self._total, self._enabled = title, total, enabled
        self._done = self._done_at_start = done
        self._started = self._rate_started = self._shown = time.monotonic()
        self.is_over = False
        self._console = Console(stderr=True)
        self._display: Any = None

    def __enter__(self) -> Self:
        if self._enabled and self._console.is_jupyter:
            from IPython.display import display

            self._display = display(self._html(), raw=True, display_id=True)
        elif self._enabled and self._console.is_terminal:
            from rich.live import Live

            self._display = Live(self._bar(), console=self._console, auto_refresh=False)
            self._display.start(refresh=True)
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if kind is None:
            self._done, self.is_over = self._total, True
            self._show()
        if self._display is not None and not self._console.is_jupyter:
            self._display.stop()

    def advance(self, amount: float = 0.0) -> None:
        self._done += amount
        in_a_log = max(_LOG_SECONDS, _LOG_SHARE * (self._shown - self._started))
        if time.monotonic() - self._shown >= (in_a_log if self._display is None else _BAR_SECONDS):
            self._show()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def restart_rate(self) -> None:
        """Leave the time so far out of the rate."""
        self._rate_started, self._done_at_start = time.monotonic(), self._done

    def say(self, message: str) -> None:
        """Print a line above the bar."""
        if self._enabled:
            print(message, file=sys.stderr, flush=True)

    def share(self) -> float:
        return min(1.0, self._done / self._total) if self._total > 0 else 1.0

    @property
    def _left_at_start(self) -> float:
        return self._total - self._done_at_start

    def words(self) -> str:
        elapsed, gained = time.monotonic() - self._rate_started, self._done - self._done_at_start
        words = f"{int(100 * self.share())}% after {duration(self.elapsed)}"
        # The first tasks to end are the short ones, and a rate from those alone is far too low.
        if self.share() < 1 and gained > (0 if elapsed > _SETTLED_SECONDS else 0.03 * self._left_at_start):
            words += f", about {duration(elapsed * (self._total - self._done) / gained)} left"
        return words

    def _bar(self) -> Table:
        row = Table.grid(padding=(0, 1))
        row.add_row(Text(self._title), ProgressBar(1.0, self.share(), width=30), Text(self.words()))
        return row

    def _html(self) -> dict[str, str]:
        from html import escape

        bar = f'<progress value="{self.share():.4f}"></progress>'
        return {
            "text/html": f"{escape(self._title)} {bar} {escape(self.words())}",
            "text/plain": f"{self._title}: {self.words()}",
        }

    def _show(self) -> None:
        self._shown = time.monotonic()
        if self._display is None:
            self.say(f"{self._title}: {self.words()}")
        elif self._console.is_jupyter:
            self._display.update(self._html(), raw=True)
        else:
            self._display.update(self._bar(), refresh=True)
