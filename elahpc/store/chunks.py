"""One feature in one stored chunk: reading it with its check, and writing it.

A checksum is of the values that the chunk's marker covers, not of the file. It therefore stays valid while a
run adds other values to the file, and a kill between writing the file and the marker damages nothing.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from elahpc.store.completion.ledger import Marker
from elahpc.store.folder import Store
from elahpc.store.records import Damaged, checksum
from elahpc.study.blocks import Block, Key
from elahpc.study.chunking import Chunk, Chunking

_EMPTY = ((np.float64, np.nan), (np.uint8, 0))  # the type and the fill value of values, and of reasons


@dataclass(frozen=True)
class FeatureChunk:
    """A feature's replicates in a chunk, or its estimates. Arrays are (function, instance, replicate)."""

    store: Store
    chunk: Chunk
    feature: str
    of_estimates: bool

    @property
    def arrays(self) -> tuple[str, str]:
        """The names of the arrays of its values and of their reasons."""
        group = "estimates/" if self.of_estimates else ""
        return f"{group}{self.feature}", f"{group}reasons/{self.feature}"

    @property
    def index(self) -> tuple[int, ...]:
        functions, instances, dim, n, replicates = self.chunk
        index = (functions, instances, self.store.dims.index(dim), self.store.n.index(n))
        return index if self.of_estimates else (*index, replicates)

    @property
    def replicates(self) -> range:
        if self.of_estimates:
            return range(self.store.first_replicate, self.store.first_replicate + 1)
        step = self.store.chunking.replicate_step
        return range(self.chunk[4] * step, (self.chunk[4] + 1) * step)

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.store.chunking.function_step, self.store.chunking.instance_step, len(self.replicates)

    def shares(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """What it holds of each of these blocks of its chunk."""
        for block in blocks:
            start, stop = max(block.start, self.replicates.start), min(block.stop, self.replicates.stop)
            if start < stop and self.feature in block.features:
                yield replace(block, features=(self.feature,), start=start, stop=stop)

    def positions(self, share: Block) -> tuple[np.ndarray, np.ndarray, slice]:
        """The index of one of its `shares`, which gives (problems, replicates)."""
        functions, instances = _within_chunk(self.store.chunking, share.problems)
        first = self.replicates.start
        return functions, instances, slice(share.start - first, share.stop - first)

    def covered(self, blocks: Iterable[Block]) -> np.ndarray:
        mask = np.zeros(self.shape, dtype=bool)
        for share in self.shares(blocks):
            mask[self.positions(share)] = True
        return mask

    def read(self, marker: Marker) -> tuple[np.ndarray, np.ndarray]:
        """The values and reasons that the marker covers; elsewhere NaN and 0. Raises `Damaged`."""
        covered = self.covered(marker.blocks)
        values, reasons = (self._read(field, marker, covered) for field in (0, 1))
        # What format 1 wrote has no checksums, but there too a value is NaN exactly if it has a reason.
        if (
            self.arrays[0] not in marker.checksums
            and (odd := np.isnan(values) != (reasons > 0))[covered].any()
        ):
            lacks_reasons = self._exists(0) and not self._exists(1) and np.isnan(values[odd & covered]).all()
            raise self._damaged(int(lacks_reasons), "lacks values that its marker covers")
        return values, reasons

    def read_values(self, marker: Marker) -> np.ndarray:
        if self.arrays[0] not in marker.checksums:
            return self.read(marker)[0]
        return self._read(0, marker, self.covered(marker.blocks))

    def check_absent_files(self, marker: Marker) -> None:
        """A quick part of `read`'s check. A chunk that holds nothing but the fill value has no file."""
        if self.arrays[0] in marker.checksums:
            covered = self.covered(marker.blocks)
            for field in (0, 1):
                if not self._exists(field):
                    self._read(field, marker, covered)
        elif not self._exists(0):
            self.read(marker)

    def write(self, values: np.ndarray, reasons: np.ndarray) -> None:
        for name, content in zip(self.arrays, (values, reasons), strict=True):
            whole = content[:, :, None, None]
            self.store.write_chunk(name, self.index, whole[..., 0] if self.of_estimates else whole)

    def checksums(self, values: np.ndarray, reasons: np.ndarray, blocks: Iterable[Block]) -> dict[str, int]:
        covered = self.covered(blocks)
        return dict(zip(self.arrays, (checksum(values[covered]), checksum(reasons[covered])), strict=True))

    def _read(self, field: int, marker: Marker, covered: np.ndarray) -> np.ndarray:
        (dtype, fill), name = _EMPTY[field], self.arrays[field]
        whole = np.full(self.shape, fill, dtype)
        if covered.any():
            if self._exists(field):
                found = self.store.read_chunk(name, self.index)
                found = found.reshape(*found.shape[:2], -1)
                np.copyto(whole[within := tuple(map(slice, found.shape))], found, where=covered[within])
            if name in marker.checksums and checksum(whole[covered]) != marker.checksums[name]:
                raise self._damaged(field, "fails its checksum")
        return whole

    def _exists(self, field: int) -> bool:
        return self.store.has_chunk(self.arrays[field], self.index)

    def _damaged(self, field: int, fault: str) -> Damaged:
        return self.store.damaged_chunk(self.arrays[field], self.index, fault)


@lru_cache(maxsize=256)
def _within_chunk(chunking: Chunking, problems: tuple[Key, ...]) -> np.ndarray:
    return (
        np.array(list(map(chunking.position, problems))) % (chunking.function_step, chunking.instance_step)
    ).T


def feature_chunks(store: Store, chunk: Chunk, blocks: list[Block]) -> list[FeatureChunk]:
    """Those that hold some of these blocks of the chunk."""
    features = dict.fromkeys(name for block in blocks for name in block.features)
    every = (FeatureChunk(store, chunk, name, kind) for name in features for kind in (False, True))
    return [piece for piece in every if any(piece.shares(blocks))]
