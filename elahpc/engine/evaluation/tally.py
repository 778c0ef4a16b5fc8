"""The driver's count of a run's calls of expensive functions, and the progress that is shown from it."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

from elahpc.errors import RunError
from elahpc.progress import Progress, duration
from elahpc.store.completion import journal

_GIVE_UP_AFTER = 30
_QUIET_SECONDS = 10.0


@dataclass
class Tally:
    """One function's calls. It stops a run in which none succeeds."""

    label: str
    smallest_sample: int
    reused: int
    """The good evaluations that earlier runs saved."""
    planned: int = 0
    succeeded: int = 0
    failed: int = 0
    seconds: float = 0.0
    """That this run's calls took, summed over the workers."""

    @property
    def made(self) -> int:
        return self.succeeded + self.failed

    def count(self, records: Iterable[journal.Call]) -> None:
        cause = ""
        for record in records:
            self.succeeded += "y" in record
            self.failed += "y" not in record
            self.seconds += record.get("seconds", 0.0)
            cause = record.get("traceback") or record.get("message", "")
        if not (self.reused or self.succeeded) and self.failed >= min(_GIVE_UP_AFTER, self.smallest_sample):
            raise RunError(
                f"{self.label!r} failed on all of its first {self.failed} points; the last:\n{cause.rstrip()}"
            )


class RunProgress(Progress):
    """Counts calls for as long as some are left, since only those made tell how long the others take."""

    def __init__(
        self, title: str, total: float, done: float, enabled: bool, tallies: Iterable[Tally]
    ) -> None:
        super().__init__(title, total, done, enabled)
        self._tallies = [tally for tally in tallies if tally.planned]
        self._planned, self._made = sum(tally.planned for tally in self._tallies), 0
        self._returned_at, self._longest_gap = time.monotonic(), 0.0

    def advance(self, amount: float = 0.0) -> None:
        if (made := sum(tally.made for tally in self._tallies)) > self._made:
            now = time.monotonic()
            self._longest_gap = max(self._longest_gap, now - self._returned_at)
            self._made, self._returned_at = made, now
            self.rate_from = (now, self.done)  # the time of the calls says nothing of the features'
        super().advance(amount)

    def share(self) -> float:
        return self._made / self._planned if self._open() else super().share()

    def words(self) -> str:
        if not (waited_for := self._open()):
            return super().words()
        elapsed = time.monotonic() - self.started
        words = f"{self._made:,} of {self._planned:,} calls after {duration(elapsed)}"
        silence, spent = time.monotonic() - self._returned_at, sum(tally.seconds for tally in self._tallies)
        if silence > max(_QUIET_SECONDS, 2 * self._longest_gap):
            names = ", ".join(repr(tally.label) for tally in waited_for)
            return f"{words}, waiting for {names}: no call has returned for {duration(silence)}"
        if spent and all(tally.made for tally in waited_for):
            left = sum((tally.planned - tally.made) * tally.seconds / tally.made for tally in waited_for)
            words += f", about {duration(left * (elapsed - silence) / spent)} left for the calls"
        return words

    def _open(self) -> list[Tally]:
        return [] if self.is_over else [tally for tally in self._tallies if tally.made < tally.planned]
