"""The journal of a user's function: one line of JSON for each point, on disk before the next call."""

import json
import math
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from elahpc.store.disk import replacing
from elahpc.store.records import sealed, unsealed

Call = dict[str, Any]
"""`row`, `run`, `seconds`, and either `y` or `message` (with `traceback`, if it raised).

`y` is a number, or a list of all outputs if there are several, with null for an objective that has no value.
"""


def success(row: int, outputs: np.ndarray) -> Call:
    values = [value if math.isfinite(value) else None for value in outputs.tolist()]
    return {"row": row, "y": values if len(values) > 1 else values[0]}


def _text(records: Iterable[Call]) -> str:
    """Each line starts with its line break, so that a half-written line cannot corrupt the next."""
    return "".join(f"\n{json.dumps(sealed(record))}" for record in records)


def append(path: Path, records: Iterable[Call]) -> None:
    with path.open("a") as file:
        file.write(_text(records))
        file.flush()
        os.fsync(file.fileno())


def _lines(path: Path) -> Iterator[Call | None]:
    """None for a line that is torn or corrupt."""
    with suppress(FileNotFoundError):
        for line in filter(None, path.read_bytes().split(b"\n")):
            try:
                record = unsealed(line)
                yield record if isinstance(record["row"], int) and record.keys() & {"y", "message"} else None
            except (ValueError, KeyError, TypeError, AttributeError):
                yield None


def read(paths: Iterable[Path]) -> dict[int, Call]:
    """By row: its y, or else its latest failure."""
    records: dict[int, Call] = {}
    for record in (record for path in paths for record in _lines(path) if record):
        if "y" not in records.get(record["row"], ()):
            records[record["row"]] = record
    return records


def corrupt_lines(path: Path) -> int:
    return sum(record is None for record in _lines(path))


def rewrite(path: Path, records: Iterable[Call]) -> None:
    with replacing(path) as file:
        file.write(_text(records).encode())


def settled(path: Path, run: str) -> dict[int, Call]:
    """The calls that need no repeat. Other runs' failures do not count: the code may have been fixed."""
    return {row: record for row, record in read([path]).items() if "y" in record or record.get("run") == run}
