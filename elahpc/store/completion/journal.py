"""The journal of a user's function: one line of JSON for each point, on disk before the next call."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from elahpc.store.disk import replacing
from elahpc.store.records import sealed, unsealed

Entry = dict[str, Any]
"""`row`, `run`, `seconds`, and either `y` or `message` (with `traceback`, if it raised)."""


def _text(entries: Iterable[Entry]) -> str:
    """The line break comes first, so that a line that a kill tore cannot swallow the next."""
    return "".join(f"\n{json.dumps(sealed(entry))}" for entry in entries)


def append(path: Path, entries: Iterable[Entry]) -> None:
    with path.open("a") as file:
        file.write(_text(entries))
        file.flush()
        os.fsync(file.fileno())


def _lines(path: Path) -> Iterator[Entry | None]:
    """None for a line that is torn or corrupt."""
    with suppress(FileNotFoundError):
        for line in filter(None, path.read_bytes().split(b"\n")):
            try:
                entry = unsealed(line)
                yield entry if isinstance(entry["row"], int) and entry.keys() & {"y", "message"} else None
            except (ValueError, KeyError, TypeError, AttributeError):
                yield None


def read(paths: Iterable[Path]) -> dict[int, Entry]:
    """By row: its y, or else its latest failure."""
    entries: dict[int, Entry] = {}
    for entry in (entry for path in paths for entry in _lines(path) if entry):
        if "y" not in entries.get(entry["row"], ()):
            entries[entry["row"]] = entry
    return entries


def corrupt_lines(path: Path) -> int:
    return sum(entry is None for entry in _lines(path))


def rewrite(path: Path, entries: Iterable[Entry]) -> None:
    with replacing(path) as file:
        file.write(_text(entries).encode())


def settled(path: Path, run: str) -> dict[int, Entry]:
    """Without the failures of other runs: one that was given up may still add some, of code since mended."""
    return {row: entry for row, entry in read([path]).items() if "y" in entry or entry.get("run") == run}
