"""The journal of a user's function: one line of JSON for each point, on disk before the next call."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

Entry = dict[str, Any]
"""`row`, `run`, and either `y` or `message` (with `traceback`, if it raised)."""


def append(path: Path, entries: Iterable[Entry]) -> None:
    with path.open("a") as file:
        # The line break comes first, so that a line that a kill tore cannot swallow the next.
        file.write("".join(f"\n{json.dumps(entry)}" for entry in entries))
        file.flush()
        os.fsync(file.fileno())


def read(paths: Iterable[Path]) -> dict[int, Entry]:
    entries = {}
    for path in paths:
        with suppress(FileNotFoundError):
            for line in path.read_bytes().splitlines():
                with suppress(ValueError):
                    entry = json.loads(line)
                    entries[entry["row"]] = entry
    return entries


def settled(path: Path, run: str) -> dict[int, Entry]:
    """Without the failures of other runs: one that was given up may still add some, of code since mended."""
    return {row: entry for row, entry in read([path]).items() if "y" in entry or entry.get("run") == run}
