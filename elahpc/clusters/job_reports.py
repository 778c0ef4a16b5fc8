"""What the queue says about a cluster's jobs: how often it is asked, and what the answers mean."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from elahpc.clusters.queues import Queued

_FIRST_PAUSE, _LONGEST_PAUSE = 3.0, 60.0
_SAVED_CALLS, _SECONDS_PER_CALL = 3, 30.0


class Pace:
    """A whole site shares its scheduler. It is asked soon after a change and then ever more rarely.

    However much changes, that is at most five times in a minute, and twice a minute in the long run.
    """

    def __init__(self) -> None:
        self._pause, self._due, self._spent_until = _FIRST_PAUSE, math.inf, 0.0

    def changed(self, now: float) -> None:
        self._pause, self._due = _FIRST_PAUSE, min(self._due, now + _FIRST_PAUSE)

    def rest(self) -> None:
        """There is nothing to ask until the next change."""
        self._due = math.inf

    def take_turn(self, now: float) -> bool:
        """Whether to ask now."""
        if now < self._due or self._spent_until - now > (_SAVED_CALLS - 1) * _SECONDS_PER_CALL:
            return False
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)
        self._due, self._spent_until = now + self._pause, max(now, self._spent_until) + _SECONDS_PER_CALL
        return True


@dataclass
class Seen:
    """What is known of one job."""

    queued: Queued = Queued("", "waiting", "None")  # noqa: RUF009
    since: float = 0.0
    """When the queue first said that."""
    has_workers: bool = False
    connected_at: float | None = None
    """When it last had a worker, unless it has gone back into the queue since."""
    busy_at: float = 0.0

    def hear(self, queued: Queued, now: float) -> None:
        if queued != self.queued:
            self.queued, self.since = queued, now
        if queued.phase == "waiting":  # as after a preemption
            self.connected_at = None


def obstacle(job: Any, seen: Seen, now: float) -> str:
    """Why it will wait for ever, if the queue has said so for long enough. Else ""."""
    _, phase, reason, _ = seen.queued
    for pattern, seconds, verdict, advice in job.queue.OBSTACLES:
        if phase == "waiting" and re.search(pattern, reason) and now - seen.since >= seconds:
            return f"job {job.job_id} {verdict} ({reason}): {advice}"
    return ""


def waiting_note(jobs: Iterable[Seen]) -> str:
    reasons = Counter(seen.queued.reason for seen in jobs if seen.queued.phase == "waiting")
    counts = [f"{n} waiting in the queue ({why})" for why, n in sorted(reasons.items()) if why != "None"]
    return f"jobs: {', '.join(counts)}" if counts else ""


def refusal_text(job: Any) -> str:
    """Sites print their reasons on either stream."""
    lines = f"{job.refusal.out}\n{job.refusal.error}".strip().splitlines()[-12:]
    return "\n".join(lines) or "it gave no job id"


def log_tail(job: Any) -> str:
    try:
        lines = job.log.read_text(errors="replace").strip().splitlines()[-12:]
    except OSError:
        return f"It left no log: the nodes may not see {job.log.parent}; set log_directory to a shared folder"
    return "\n".join([f"The end of {job.log}:", *lines])
