"""Folders of output: a command replaces its own earlier files, once it has succeeded, and nothing else."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from elahpc.errors import InputError

_STAGING = ".elahpc-partial-"


@contextmanager
def output_folder(path: str | os.PathLike[str], command: str) -> Iterator[Path]:
    """Yield an empty folder whose files then move into `path`.

    `path` must be new, empty, or written by the same `command`, which keeps a list of its files there.
    """
    folder = Path(path)
    record = folder / f".elahpc-{command}"
    _check_usable(folder, record, command)
    earlier = set(record.read_text(encoding="utf-8").splitlines()) if record.exists() else set()
    created = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with TemporaryDirectory(prefix=_STAGING, dir=folder) as name:
            staging = Path(name)
            yield staging
            written = _files(staging)
            if taken := sorted(file for file in written - earlier if os.path.lexists(folder / file)):
                raise InputError(f"{folder / taken[0]} was not written by `elahpc {command}`; move it away")
            record.write_text("\n".join(sorted(earlier | written)), encoding="utf-8")
            for file in (earlier - written) & _files(folder):
                (folder / file).unlink()
            for file in written:
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
                (staging / file).replace(folder / file)
            record.write_text("\n".join(sorted(written)), encoding="utf-8")
    finally:
        if created and not any(folder.iterdir()):
            folder.rmdir()


def _check_usable(folder: Path, record: Path, command: str) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; name a new or empty folder")
    if folder.exists() and not record.exists():
        others = sorted(entry.name for entry in folder.iterdir() if not entry.name.startswith(_STAGING))
        if others:
            raise InputError(
                f"{folder} holds {others[0]!r}, which `elahpc {command}` did not write; name a new or empty "
                "folder"
            )


def _files(folder: Path) -> set[str]:
    return {file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()}
