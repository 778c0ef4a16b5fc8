"""The logs of COCO's observers: .dat, .tdat and .adat. A comment heads each run and names its columns."""

import re

import numpy as np

from elahpc.errors import InputError
from elahpc.files.read.layouts.text import decoded
from elahpc.files.read.sheet import check_size
from elahpc.files.read.user_table import Roles, UserTable, column_of

SUFFIXES = (".dat", ".tdat", ".adat")
_HEADER = re.compile(
    r"^[ \t]*% *f(unction)? \w+ *\|"
    r"(.*\| *x1 *\| *x2\.\.\.| *(?P<objectives>\d+) objectives.*| *indicator value.*)",
    re.MULTILINE,
)
_WITHOUT_POINTS = (
    "COCO logs the points only in few dimensions, and for bbob-biobj only in the folder archive; "
    "record X and y in the function that you give to the optimiser"
)

Run = list[tuple[int, list[str]]]
"""The line and the fields of each row."""


def recognises(data: bytes) -> bool:
    start = data[:4000].replace(b"\0", b"").decode("ascii", errors="ignore")  # also if it is UTF-16
    return bool(_HEADER.search(start))


def read(data: bytes, sheet_name: str | None) -> UserTable:
    text = decoded(data)
    check_size(text.count("\n"), 1)
    if not (header := _HEADER.search(text)):
        raise InputError("the header of this COCO log has stray characters; remove them")
    if "indicator value" in header[0]:
        raise InputError(f"this log holds no points. {_WITHOUT_POINTS}")
    names, results = _leading_columns(header)
    runs = [run if header["objectives"] else _without_summary(run, len(names)) for run in _runs(text)]
    rows = [row for run in runs for row in run]
    if not rows:
        raise InputError("this COCO log holds no evaluations")
    width = max(len(names), len(rows[0][1]))
    check_size(len(rows), width)
    for line, fields in rows:
        if len(fields) != width:
            raise InputError(f"line {line} has {len(fields)} fields, not {width}; complete it or remove it")
    lines, cells = np.array([line for line, _ in rows]), list(zip(*(row for _, row in rows), strict=True))
    leading = len(names)
    names += [f"x{index + 1}" for index in range(width - leading)]
    columns = [column_of(name, fields, lines) for name, fields in zip(names, cells, strict=True)]
    digits = _constraint_digits(cells[leading - 1]) if "g-values" in header[0] else []
    constraints = [column_of(f"g{index}", fields, lines) for index, fields in enumerate(digits, start=1)]
    ends = np.cumsum([len(run) for run in runs])
    roles = Roles(
        "a COCO log",
        columns[leading:],
        columns[results],
        objectives=bool(header["objectives"]),
        constraints=constraints,
        runs=[
            (f"run {at + 1}", np.arange(ends[at] - len(run), ends[at])) for at, run in enumerate(runs) if run
        ],
        evaluations=columns[0],
        without_variables=_WITHOUT_POINTS,
    )
    remarks = ["COCO logs a constraint as one digit: 0 if it holds, or else the size of its excess."]
    return UserTable(columns + constraints, lines, "text", remarks if constraints else [], roles=roles)


def _leading_columns(header: re.Match[str]) -> tuple[list[str], slice]:
    """The names of the columns before the variables, and which of them are results."""
    if count := int(header["objectives"] or 0):
        check_size(1, count)
        return ["evaluations", *(f"f{index + 1}" for index in range(count))], slice(1, count + 1)
    names = [re.sub(r" *\(.*\)", "", part).strip("% \r\n") for part in header[0].split("|")[:-2]]
    if len(names) < 3:
        raise InputError("the header of this COCO log names too few columns")
    return names, slice(len(names) - 2, len(names) - 1)


def _runs(text: str) -> list[Run]:
    runs: list[Run] = []
    for line, content in enumerate(text.splitlines(), start=1):
        if _HEADER.match(content):
            runs.append([])
        elif runs and content.strip() and not content.lstrip().startswith(("%", "#")):
            runs[-1].append((line, content.split()))
    return runs


def _without_summary(run: Run, leading: int) -> Run:
    """COCO closes a run with its best point once more. With constraints, that line's value has a penalty."""
    points = [fields[leading - 2 : leading - 1] + fields[leading:] for _, fields in run]
    has_digits = ["".join(fields[leading - 1 : leading]).isdecimal() for _, fields in run]
    return run[:-1] if run and (points[-1] in points[:-1] or has_digits[0] > has_digits[-1]) else run


def _constraint_digits(fields: tuple[str, ...]) -> list[list[str]]:
    """The fields of each constraint, if the column holds a digit for each."""
    count = len(fields[0]) if fields[0].isdecimal() else 0
    check_size(len(fields), count)
    known = [field if field.isdecimal() and len(field) == count else "" for field in fields]
    return [[field[index : index + 1] for field in known] for index in range(count)]
