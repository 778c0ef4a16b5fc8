"""The lock that lets one process at a time change a store."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import locket

from elahpc.errors import InputError
from elahpc.store.disk import locked
from elahpc.store.folder import attributes_path, read_attributes
from elahpc.store.format.attributes import first_attributes
from elahpc.store.format.conflicts import refuse_conflicts
from elahpc.store.format.metadata import create_store
from elahpc.study.resolved import ResolvedStudy


@contextmanager
def held(path: Path) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(path / "progress" / "lock", timeout=1))
        except locket.LockError:
            raise InputError(
                f"{path} is busy: another run is writing to it. `elahpc status` shows how far it is"
            ) from None
        yield


@contextmanager
def held_for(path: Path, study: ResolvedStudy) -> Iterator[dict[str, Any]]:
    """Lock a store that the study may go into, and give its attributes.

    A new store is made empty, so that workers can show that they see it. If it stays empty it is removed.
    """
    absent = [folder for folder in (path, *path.parents) if not folder.exists()]
    if is_new := bool(absent) or (path.is_dir() and not any(path.iterdir())):
        try:
            create_store(path, study)
        except (PermissionError, NotADirectoryError, FileExistsError) as error:
            raise InputError(f"cannot create the store {path}: {error.strerror}") from None
    read_attributes(path)  # nothing is written into what is not a store
    with held(path):
        attributes = read_attributes(path)
        if not (attributes["layout"]["dim"] or (path / "progress" / "requests.json").exists()):
            # The store's first run was killed before it began, so any study may take the store.
            attributes = first_attributes(study, attributes["layout"]["identity"])
            for metadata in path.glob("*/zarr.json"):
                shutil.rmtree(metadata.parent)
        refuse_conflicts(path, study, attributes)
        try:
            yield attributes
        finally:
            if is_new and not attributes_path(path).exists():
                shutil.rmtree(path, ignore_errors=True)
                with suppress(OSError):
                    path.mkdir()
                    for folder in absent:
                        folder.rmdir()


def is_busy(path: Path) -> bool:
    try:
        with locked(path / "progress" / "lock", timeout=0):
            return False
    except locket.LockError:
        return True
    except OSError:  # read-only
        return False
