"""Opening a store for a run: locking it, checking it, and growing it once the run is accepted."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from elahpc.errors import RunError
from elahpc.progress import say
from elahpc.store.completion import ledger
from elahpc.store.folder import read_attributes
from elahpc.store.format.attributes import grown_attributes
from elahpc.store.format.conflicts import warn_of_unchecked_settings
from elahpc.store.format.coordinates import feature_attributes
from elahpc.store.format.metadata import write_metadata
from elahpc.store.integrity import repairs
from elahpc.store.integrity.damage import find_damage, lost_calls
from elahpc.store.integrity.metadata_damage import find_metadata_damage, repair_metadata
from elahpc.store.integrity.new_problems import vague_markers
from elahpc.store.integrity.repairs import Repair
from elahpc.store.locking import held_for
from elahpc.store.reading import StoredStudy
from elahpc.store.records import Damaged
from elahpc.store.y_chunks import YChunk
from elahpc.study.blocks import Key
from elahpc.study.resolved import ResolvedStudy

_NAMED_FILES = 5
_QUIET_VALUES = 10_000_000  # checking fewer takes a second or two


@dataclass(frozen=True, eq=False)
class RunTarget:
    """A locked store and the study that goes into it. No result or request changes before `accept`."""

    study: ResolvedStudy
    stored: StoredStudy
    """With the attributes that it will have after `accept`."""
    attributes_on_disk: dict[str, Any]
    repairs: list[Repair]
    retry_failed: bool
    vague_markers: dict[YChunk, list[Key]]
    """Markers of y that do not say which problems they cover, with those, if the study adds problems."""

    @property
    def asks_for_more(self) -> bool:
        """Whether the study adds anything to the store's axes or to its requests."""
        grows = any(
            self.stored.attributes[key] != self.attributes_on_disk[key] for key in ("layout", "study")
        )
        return grows or any(cell.without(self.stored.requests) for cell in self.study.cells)

    def accept(self) -> None:
        """Grow the store, mark what is damaged as unfinished, and record what the study asks for."""
        stored = self.stored
        ledger.sweep(stored.store)
        for y_chunk, problems in self.vague_markers.items():
            y_chunk.name_covered(problems)
        if stored.attributes != self.attributes_on_disk:
            write_metadata(stored.path, stored.attributes, feature_attributes(self.study.recipe.selection))
        repairs.apply(stored, self.repairs)
        ledger.add_requests(stored.store, self.study.cells)
        note_finished(stored.path, is_final=False)


@contextmanager
def open_for_run(path: Path, study: ResolvedStudy, retry_failed: bool, verbose: bool) -> Iterator[RunTarget]:
    try:
        with held_for(path, study) as attributes:
            warn_of_unchecked_settings(path, study, attributes)
            if broken := find_metadata_damage(path, attributes):
                _warn_of_damage(broken)
                repair_metadata(path, attributes, broken, feature_attributes(study.recipe.selection))
                note_finished(path, is_final=False)
            stored = StoredStudy.of(path, grown_attributes(attributes, study))
            needed = _repairs_of_damage(stored, study, verbose)
            needed += repairs.retries(stored, study.cells) if retry_failed else []
            yield RunTarget(
                study, stored, attributes, needed, retry_failed, vague_markers(stored, attributes)
            )
    except OSError as error:
        raise RunError(
            f"cannot use the store {path}: {error.strerror or error}. Running again resumes"
        ) from error


def note_finished(path: Path, is_final: bool) -> None:
    StoredStudy.of(path, read_attributes(path)).note_finished(is_final)


def _repairs_of_damage(stored: StoredStudy, study: ResolvedStudy, verbose: bool) -> list[Repair]:
    cells = [(cell.dim, cell.n) for cell in study.cells]
    if (values := sum(b.values for b in stored.packed if (b.dim, b.n) in cells)) > _QUIET_VALUES:
        say(f"checking {values:,} stored values", verbose)
    found = find_damage(replace(stored, requests=stored.requests + study.cells), cells)
    _warn_of_damage([repair.damaged for repair in found if repair.damaged])
    for sentence in lost_calls(found):
        warnings.warn(sentence, stacklevel=1)
    return found


def _warn_of_damage(damage: list[Damaged]) -> None:
    if faults := list(dict.fromkeys(f"{damaged.file} {damaged.fault}" for damaged in damage)):
        more = f"; and {len(faults) - _NAMED_FILES:,} more files" * (len(faults) > _NAMED_FILES)
        warnings.warn(
            f"the store is damaged, and this run repairs it: {'; '.join(faults[:_NAMED_FILES])}{more}",
            stacklevel=1,
        )
