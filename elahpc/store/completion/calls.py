"""The saved calls of an expensive function: where its journals lie, and which calls failed."""

from pathlib import Path
from typing import Any

from elahpc.store.completion import journal
from elahpc.store.folder import Store, cell_name
from elahpc.store.y_chunks import YChunk
from elahpc.study.inputs import Draw


def y_chunk_of(store: Store, label: str, draw: Draw) -> YChunk:
    """It holds nothing else, since an expensive function has one instance."""
    return YChunk.of(store, draw, (label, 1))


def _journals(store: Store, label: str) -> Path:
    return store.progress / "evaluations" / str(store.chunking.functions.index(label))


def journal_folder(store: Store, label: str, draw: Draw) -> Path:
    return _journals(store, label) / f"{cell_name(draw.dim, draw.n)}_{draw.number}"


def restored_journal(store: Store, label: str, draw: Draw) -> Path:
    """Holds the calls of a stored sample that was reopened for a repair or a retry."""
    return journal_folder(store, label, draw) / "restored.jsonl"


def journal_files(store: Store, label: str, draw: Draw) -> list[Path]:
    """The restored one comes first, as it is the oldest."""
    own = journal_folder(store, label, draw).glob("[0-9]*.jsonl")
    return [restored_journal(store, label, draw), *own]


def journalled(store: Store, label: str, draw: Draw) -> dict[int, journal.Call]:
    return journal.read(journal_files(store, label, draw))


def lost_rows(store: Store, label: str, draw: Draw) -> list[dict[str, Any]] | None:
    """Each failed row of a collected sample, with its point and message; None if it is not collected."""
    marker = y_chunk_of(store, label, draw).read_marker()
    return None if marker is None else marker.lost


def forget_if_never_successful(store: Store, label: str) -> None:
    """Delete the journals of a function whose calls all failed, so that its corrected code starts afresh."""
    paths = list(_journals(store, label).glob("*/[!.]*.jsonl"))
    if not any("y" in record for path in paths for record in journal.read([path]).values()):
        for path in paths:
            path.unlink()
