"""What SLURM and PBS have in common: a job's place in the queue, and how their commands are called."""

import asyncio
import os
import re
import subprocess
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple, Protocol

_COMMAND_SECONDS = 120
_BUSY = re.compile(
    r"timed out|temporarily|unable to contact|cannot connect|connect(ion)? (failure|refused|reset)|"
    r"zero bytes|end of file|premature end|server.* busy",
    re.IGNORECASE,
)


class Queued(NamedTuple):
    name: str
    phase: str
    """waiting, running or ended. A state that is not known to be an end counts as running."""
    reason: str
    """Why it waits, or how it ended."""
    script: str = ""
    """The file that was submitted, where the scheduler says."""


GONE = Queued("", "ended", "gone")


class Obstacle(NamedTuple):
    """A reason for waiting that time does not cure."""

    pattern: str
    seconds: float
    """How long it must last before it is believed."""
    verdict: str
    advice: str


class Queue(Protocol):
    """What the modules `slurm` and `pbs` offer."""

    COMMANDS: tuple[str, ...]
    OBSTACLES: tuple[Obstacle, ...]

    def job_id(self, output: str) -> str | None:
        """From what the submitting command printed, which may hold a banner."""

    async def jobs(self, ids: Collection[str]) -> dict[str, Queued]:
        """By id. A job that the scheduler gave no answer for is absent, and others may be present."""

    async def cancel(self, ids: Collection[str]) -> None: ...


class Answer(NamedTuple):
    status: int | None
    out: str
    error: str

    @property
    def is_busy(self) -> bool:
        """Whether the scheduler could not be reached in time. It may have obeyed all the same."""
        return self.status != 0 and bool(_BUSY.search(self.error))


async def call(*command: str) -> Answer:
    """Without the variables by which users filter what these commands see."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("SQUEUE_", "SCANCEL_"))}
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = await asyncio.create_subprocess_exec(*command, env=environment, **streams)  # type: ignore[arg-type]
    try:
        out, error = await asyncio.wait_for(process.communicate(), _COMMAND_SECONDS)
    except TimeoutError:
        with suppress(ProcessLookupError):
            process.kill()
        return Answer(None, "", f"{command[0]} timed out")
    return Answer(process.returncode, out.decode(errors="replace"), error.decode(errors="replace"))


async def insist(*command: str) -> None:
    """Call it again, a few times, while the scheduler is busy."""
    for pause in (0, 2, 6):
        await asyncio.sleep(pause)
        if not (await call(*command)).is_busy:
            return
