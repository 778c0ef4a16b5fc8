"""Reading and checking single options of a cluster file's `[job]` table."""

import re
import shlex
from typing import Any

import dask
from dask.utils import parse_timedelta

from elahpc.errors import InputError

_WORDS = ("account", "project", "queue", "job_name", "job_cpu", "job_mem", "death_timeout", "protocol")
"""They stand unquoted in the job script."""
_ENCRYPTED = ("tls", "wss")


def check_text(options: dict[str, Any]) -> None:
    """Only the prologue may add lines to the job script, and a word may not add options to a line."""
    for key, value in options.items():
        for text in map(str, value if isinstance(value, list) else [value]):
            if key != "job_script_prologue" and re.search(r"[\n\r\0]", text):
                raise InputError(f"job.{key}: must be one line, not {text!r}")
            if key in _WORDS and len(shlex.split(text)) > 1:
                raise InputError(f"job.{key}: must be one word, not {text!r}")


def check_protocol(options: dict[str, Any]) -> None:
    if options["security"] not in (True, None):
        raise InputError(f"job.security: needs true or false, not {options['security']!r}")
    has_own_keys = dask.config.get("distributed.comm.tls.ca-file", None)
    for key, table in (("protocol", options), ("scheduler_options.protocol", options["scheduler_options"])):
        if not (protocol := table.get("protocol")):
            continue
        is_encrypted = str(protocol).removesuffix("://") in _ENCRYPTED
        if options["security"] and not is_encrypted:
            raise InputError(
                f"job.{key}: {protocol!r} is not encrypted; leave it out, or set security = false"
            )
        if is_encrypted and not (options["security"] or has_own_keys):
            raise InputError(f"job.{key}: {protocol!r} needs keys; leave it out, or set security = true")


def walltime_seconds(walltime: object, kind: str) -> float:
    """SLURM reads M, M:S, H:M:S, D-H, D-H:M and D-H:M:S; PBS reads [[H:]M:]S."""
    match = re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,2})", str(walltime))
    if not match:
        raise InputError(f"walltime: needs the form 'HH:MM:SS', not {walltime!r}")
    parts = [int(part) for part in match[2].split(":")]
    if match[1] is not None:
        parts += [0] * (3 - len(parts))
    elif kind == "slurm" and len(parts) == 1:
        parts += [0]
    return 86400 * int(match[1] or 0) + sum(part * 60**power for power, part in enumerate(reversed(parts)))


def option_seconds(arguments: list[str], option: str) -> float | None:
    """The time that a worker's command-line option is given, if it is."""
    match = re.search(rf"{option}[ =]+(\S+)", " ".join(arguments))
    return parse_timedelta(match[1]) if match else None
