"""The files that the paths on a command line stand for."""

import os
from collections.abc import Sequence
from pathlib import Path

from elahpc.errors import InputError
from elahpc.files.read.tables import STANDARD_INPUT, SUFFIXES


def sources_in(paths: Sequence[str]) -> list[str]:
    """Files as they are named, and the tables in each folder, by name."""
    sources = []
    for path in paths:
        if path == STANDARD_INPUT or not os.path.isdir(path):
            sources.append(path)
            continue
        visible = (file for file in sorted(Path(path).iterdir()) if not file.name.startswith((".", "~$")))
        tables = [str(file) for file in visible if file.suffix.lower() in SUFFIXES and file.is_file()]
        if not tables:
            raise InputError(f"the folder {path} holds no file that ends in {', '.join(SUFFIXES)}")
        sources += tables
    return list(dict.fromkeys(sources))
