"""The files that the paths on a command line stand for."""

import os
from collections.abc import Sequence
from pathlib import Path

from elahpc.errors import InputError
from elahpc.files.read.tables import STANDARD_INPUT, SUFFIXES
from elahpc.files.read.tools.iohprofiler import INDEX_FILES, listed_logs


def sources_in(paths: Sequence[str]) -> list[str]:
    """Files as they are named, the logs that a .json of IOHprofiler lists, and the tables in each folder."""
    sources = []
    for path in paths:
        if path != STANDARD_INPUT and os.path.isdir(path):
            sources += _in_folder(Path(path))
        elif Path(path).match(INDEX_FILES) or _lists_logs(Path(path)):
            sources += _logs(Path(path))
        else:
            sources.append(path)
    return list(dict.fromkeys(sources))


def _lists_logs(path: Path) -> bool:
    try:
        return path.suffix.lower() == ".json" and bool(listed_logs(path))
    except InputError:
        return False


def _logs(index: Path) -> list[str]:
    if not (logs := listed_logs(index)):
        raise InputError(f"{index} lists no runs")
    return [str(log.path) for log in logs]


def _in_folder(folder: Path) -> list[str]:
    """Of a run's two COCO logs, .tdat is taken: .dat has only the improvements."""
    try:
        visible = [file for file in sorted(folder.iterdir()) if not file.name.startswith((".", "~$"))]
    except OSError as error:
        raise InputError(f"cannot read the folder {folder}: {error.strerror}") from None
    files = [file for file in visible if file.suffix.lower() in SUFFIXES and file.is_file()]
    if any(file.suffix == ".info" for file in visible):
        files += sorted([*folder.glob("data_f*/*.tdat"), *folder.glob("archive/*.adat")])
    tables = [str(file) for file in files if file.suffix != ".dat" or not file.with_suffix(".tdat").exists()]
    tables += [log for file in visible if file.match(INDEX_FILES) for log in _logs(file)]
    if not tables:
        raise InputError(
            f"the folder {folder} holds no {INDEX_FILES} and no file that ends in {', '.join(SUFFIXES)}"
        )
    return tables
