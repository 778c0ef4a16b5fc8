"""IOHprofiler's logs: .dat files with a header above each run, and a .json that lists them."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from elahpc.errors import InputError
from elahpc.files.read.sheet import check_size
from elahpc.files.read.user_table import Roles, UserTable

INDEX_FILES = "IOHprofiler_*.json"
_FIRST_COLUMNS = (["evaluations", "raw_y"], ["function evaluation", "current f(x)"])


class Log(NamedTuple):
    """What the .json says of one .dat file."""

    path: Path
    maximized: bool
    instances: list[int]


def listed_logs(index: Path) -> list[Log]:
    try:
        check_size(0, 0, index.stat().st_size)
        content = json.loads(index.read_bytes())
        return [
            Log(
                index.parent / scenario["path"].replace("\\", "/"),
                content["maximization"] is True,
                [run["instance"] for run in scenario["runs"]],
            )
            for scenario in content["scenarios"]
        ]
    except OSError as error:
        raise InputError(f"{index}: cannot read it: {error.strerror}") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise InputError(
            f"{index}: this is not a complete .json of IOHprofiler; name its .dat files instead"
        ) from None


def recognised(table: UserTable, source: str) -> UserTable | None:
    if [column.name.lower() for column in table.columns[:2]] not in _FIRST_COLUMNS:
        return None
    evaluations, y, *others = table.columns
    if table.header_lines:
        numbers = np.searchsorted(table.header_lines, table.lines)
    else:  # another program has saved it without the repeated headers
        numbers = np.cumsum(np.r_[False, evaluations.numbers[1:] == evaluations.numbers[0]])
    log, runs = _entry_of(Path(source).absolute()), []
    for number in np.unique(numbers).tolist():
        listed = log and len(log.instances) == numbers[-1] + 1
        instance = f" (instance {log.instances[number]})" if log and listed else ""
        runs.append((f"run {number + 1}{instance}", np.flatnonzero(numbers == number)))
    roles = Roles(
        "an IOHprofiler log",
        [column for column in others if re.fullmatch(r"[xX]\d+", column.name)],
        [y],
        maximized=bool(log and log.maximized),
        runs=runs,
        evaluations=evaluations,
        without_variables="Log with store_positions=True and triggers=[ioh.logger.trigger.ALWAYS]",
    )
    remarks = [remark for remark in table.remarks if not remark.startswith("The header again")]
    return replace(table, remarks=remarks, roles=roles)


def _entry_of(path: Path) -> Log | None:
    """data_f1_Sphere/NAME.dat is listed in IOHprofiler_f1_Sphere.json, unless the run was cut short."""
    index = path.parent.parent / INDEX_FILES.replace("*", path.parent.name.removeprefix("data_"))
    try:
        return next((log for log in listed_logs(index) if log.path.name == path.name), None)
    except InputError:
        return None
