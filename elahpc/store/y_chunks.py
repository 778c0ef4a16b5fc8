"""The y and the bounds of some instances of one function, on one design: reading them checked, and saving.

A problem that gives more than y also has all of its outputs in a file of its own.

As with results, a checksum is of the instances that the marker covers. It stays valid while a run adds others
to the same file.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from elahpc.features.user_input.arrays import rounding_warning
from elahpc.store.folder import Store, cell_name
from elahpc.store.records import Damaged, checksum, read_record, write_record
from elahpc.study.blocks import Key
from elahpc.study.inputs import Draw
from elahpc.study.recipe import Evaluated


class YMarker(NamedTuple):
    lost: list[dict[str, Any]]
    """Each failed call of an expensive function: its row, point and message."""
    checksums: dict[str, int]
    """Of y, of the bounds, and of the design that was evaluated. Format 1 has none.

    Those of an instance's outputs are under "outputs" and its position, such as "outputs0".
    """
    warning: str
    positions: list[int] | None
    """Of the instances that it covers, within the chunk. Format 1 does not say: it covers all."""
    problems: list[Key]
    """Those at these positions."""


def outputs_array(width: int) -> str:
    """The name of the array for the problems of a cell that have so many outputs."""
    return f"outputs_{width}"


def _parsed(content: Any) -> YMarker:
    lost = [{key: call[key] for key in ("row", "x", "message")} for call in content["lost"]]
    problems = [(label, instance) for label, instance in content.get("problems", ())]
    return YMarker(
        lost, content.get("checksums", {}), content.get("warning", ""), content.get("positions"), problems
    )


@dataclass(frozen=True, order=True)
class YChunk:
    store: Store = field(compare=False)
    draw: Draw
    index: tuple[int, int]
    """Along function and instance."""

    @classmethod
    def of(cls, store: Store, draw: Draw, problem: Key) -> Self:
        return cls(store, draw, store.chunking.y_chunk(problem, draw.dim * draw.n))

    @property
    def marker_path(self) -> Path:
        dim, n, number = self.draw
        return self.store.sample_markers(dim, n) / f"y_{number}_{self.index[0]}_{self.index[1]}.json"

    def path(self, name: str) -> Path:
        """Of its "y" or its "bounds"."""
        return self.store.chunk_path(*self._chunk(name))

    def read_marker(self) -> YMarker | None:
        return read_record(self.marker_path, _parsed)

    def lacking(self, problems: Sequence[Key]) -> list[Key]:
        """Those of the problems that its marker does not cover."""
        return self._lacking(self.read_marker(), problems)

    def read_samples(
        self, problems: Sequence[Key], design: int | None = None, likely_bounds: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """y (problems, rows) and bounds (problems, dim, 2). Raises `Damaged`.

        `design` is the checksum of the points that they must belong to. If the marker confirms that all
        instances have `likely_bounds`, their file is not opened, which spares a shared file system.
        """
        marker, positions = self.require_marker(problems), self._positions(problems)
        y = self._read("y", marker, design)[positions, 0]
        if likely_bounds is not None and marker.positions:
            bounds = np.repeat(likely_bounds[None], len(marker.positions), axis=0)
            if checksum(bounds) == marker.checksums.get("bounds"):
                return y, bounds[: len(problems)]
        return y, self._read("bounds", marker)[positions]

    def read_y(self, problem: Key, marker: YMarker | None, design: int | None) -> np.ndarray:
        """For saving what can be saved, whatever has become of the bounds or the marker."""
        return self._read("y", marker, design)[self._positions([problem])[0], 0]

    def read_outputs(
        self, problem: Key, width: int, marker: YMarker | None, design: int | None = None
    ) -> np.ndarray:
        """(rows, width), of a problem that gives more than y. Raises `Damaged`."""
        chunk, (position,) = self.outputs_chunk(problem, width), self._positions([problem])
        if marker and design not in (None, marker.checksums.get("design")):
            raise Damaged(self.store.chunk_path(*chunk), "was evaluated on another design")
        outputs = self.store.read_chunk(*chunk)[0, 0, 0]
        self.store.check_sample(*chunk, outputs, marker and marker.checksums.get(f"outputs{position}"))
        return outputs

    def outputs_chunk(self, problem: Key, width: int) -> tuple[str, tuple[int, ...]]:
        """Its array, and its index in that."""
        index = (*self.store.chunking.position(problem), self.draw.number, 0, 0)
        return f"samples/{cell_name(self.draw.dim, self.draw.n)}/{outputs_array(width)}", index

    def require_marker(self, problems: Sequence[Key]) -> YMarker:
        if (marker := self.read_marker()) is None or self._lacking(marker, problems):
            raise Damaged(self.marker_path, "is missing" if marker is None else "is out of date")
        return marker

    def save(self, problems: Sequence[Key], found: Evaluated, lost: list[dict[str, Any]]) -> None:
        """Add the problems that it lacks. What is stored stays, since a second evaluation may differ."""
        with self.store.locked(f"{cell_name(self.draw.dim, self.draw.n)}_{self.index[0]}"):
            marker, design = self.read_marker(), checksum(found.unit)
            if not (new := self._lacking(marker, problems)):
                return
            rows, positions = [problems.index(problem) for problem in new], self._positions(new)
            covered = [*((marker and marker.positions) or ()), *positions]
            y = self._empty("y") if marker is None else self._read("y", marker, design)
            y[positions, 0] = np.where(np.isnan(found.y), np.nan, found.y)[rows]  # one kind of NaN
            self.store.write_chunk(*self._chunk("y"), y[None])
            bounds = self._save_bounds(positions, found.bounds[rows], marker)
            checksums = dict(marker.checksums if marker else {})
            checksums |= {"design": design, "y": checksum(y[covered]), "bounds": checksum(bounds[covered])}
            for problem, row, position in zip(new, rows, positions, strict=True):
                if (outputs := found.outputs.get(row)) is not None:
                    outputs = np.where(np.isnan(outputs), np.nan, outputs)
                    self.store.write_chunk(
                        *self.outputs_chunk(problem, outputs.shape[1]), outputs[None, None, None]
                    )
                    checksums[f"outputs{position}"] = checksum(outputs)
            warnings = [rounding_warning(f"The y of {new[0][0]!r}", values) for values in found.y[rows]]
            warning = max([*warnings, marker.warning if marker else ""])
            keys = [*(marker.problems if marker else ()), *new]
            write_record(self.marker_path, YMarker(lost, checksums, warning, covered, keys)._asdict())

    def misplaced(self, marker: YMarker) -> list[Key]:
        """Those of the marker's problems that the store's axes put elsewhere, or lack."""
        functions, instances = self.store.chunking.functions, self.store.chunking.instances
        first = self.index[1] * self.store.chunking.y_step(self._rows)
        labels = functions[self.index[0] : self.index[0] + 1]
        places = ((*labels, *instances[first + k : first + k + 1]) for k in marker.positions or ())
        return [key for key, there in zip(marker.problems, places, strict=True) if key != there]

    def name_covered(self, problems: Sequence[Key]) -> None:
        """Make a marker that covers all say what all is, before the store takes more problems."""
        marker, positions = self.require_marker(()), self._positions(problems)
        checksums = dict(marker.checksums)
        for name in checksums.keys() & {"y", "bounds"}:
            with suppress(Damaged):  # then it goes on failing its check
                checksums[name] = checksum(self._read(name, marker)[positions])
        named = marker._replace(checksums=checksums, positions=positions, problems=list(problems))
        write_record(self.marker_path, named._asdict())

    def _save_bounds(self, positions: list[int], new: np.ndarray, marker: YMarker | None) -> np.ndarray:
        """All draws share this file, and others may have it open, so it is replaced only if it must be."""
        try:
            bounds = self._read("bounds", marker)
        except Damaged:
            if marker:
                raise
            bounds = self._empty("bounds")
        if not np.array_equal(bounds[positions], new):
            bounds[positions] = new
            self.store.write_chunk(*self._chunk("bounds"), bounds[None])
        return bounds

    def _read(self, name: str, marker: YMarker | None, design: int | None = None) -> np.ndarray:
        """The whole chunk, also past its array's end. Without a marker, only its compression checks it."""
        stored, whole = self.store.read_chunk(*self._chunk(name))[0], self._empty(name)
        whole[: len(stored)] = stored
        if marker is None or (name == "y" and len(marker.lost) == self._rows and np.isnan(whole).all()):
            return whole
        if design is not None and marker.checksums.get("design", design) != design:
            raise Damaged(self.path(name), "was evaluated on another design")
        covered = stored if marker.positions is None else whole[marker.positions]
        self.store.check_sample(*self._chunk(name), covered, marker.checksums.get(name))
        return whole

    @property
    def _rows(self) -> int:
        return self.draw.dim * self.draw.n

    def _chunk(self, name: str) -> tuple[str, tuple[int, ...]]:
        index = (*self.index, self.draw.number if name == "y" else 0, 0)
        return f"samples/{cell_name(self.draw.dim, self.draw.n)}/{name}", index

    def _empty(self, name: str) -> np.ndarray:
        each = (1, self._rows) if name == "y" else (self.draw.dim, 2)
        return np.full((self.store.chunking.y_step(self._rows), *each), np.nan)

    def _positions(self, problems: Iterable[Key]) -> list[int]:
        chunking = self.store.chunking
        return [chunking.position(problem)[1] % chunking.y_step(self._rows) for problem in problems]

    def _lacking(self, marker: YMarker | None, problems: Sequence[Key]) -> list[Key]:
        if marker is None:
            return list(problems)
        pairs = zip(problems, self._positions(problems), strict=True)
        return [key for key, k in pairs if marker.positions is not None and k not in marker.positions]
