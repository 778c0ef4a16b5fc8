"""The two tasks that make results: computing a block into a part, and packing parts into a chunk."""

from contextlib import suppress

import numpy as np

from elahpc.engine import ledger
from elahpc.engine.block_function import compute_block
from elahpc.engine.disk import locked, sync_chunk
from elahpc.engine.samples import Draw, load_samples
from elahpc.engine.store import Store
from elahpc.errors import RunError
from elahpc.features.selection import Vectors
from elahpc.study.blocks import ESTIMATE, Block, Chunk
from elahpc.study.recipe import Recipe


def compute_part(store: Store, recipe: Recipe, chunk: Chunk, block: Block) -> None:
    path = ledger.part_path(store, chunk, block)
    if not path.exists() and block.without(ledger.read_marker(store, chunk).blocks):
        vectors = compute_block(
            recipe,
            block,
            lambda draw: load_samples(store, recipe, Draw(block.dim, block.n, draw), block.problems),
        )
        ledger.write_part(path, block, vectors)


def pack_chunk(store: Store, chunk: Chunk, asked: Block) -> None:
    """Move all of a chunk's parts into the arrays. With the marker, they must cover `asked`."""
    # A worker given up for lost may be here too.
    with locked(store.progress / "locks" / ledger.chunk_name(chunk)):
        marker, parts = ledger.read_marker(store, chunk), ledger.parts(store, chunk)
        if asked.without([*marker.blocks, *parts.values()]):
            raise RunError(
                f"saved blocks have vanished from {store.progress}; run again to compute them anew"
            )
        new = {block: ledger.read_part(path) for path, block in parts.items() if block.without(marker.blocks)}
        had = {name for block in marker.blocks for name in block.features}
        for name in dict.fromkeys(name for block in new for name in block.features):
            _write_feature(store, chunk, name, new, name in had)
        if new:
            messages = {name: text for vectors in new.values() for name, text in vectors.messages.items()}
            beyond = [block for block in (*marker.blocks, *new) if block.without([asked])]
            ledger.write_marker(store, chunk, ledger.Marker([asked, *beyond], messages | marker.messages))
        for path in parts:
            path.unlink(missing_ok=True)
            with suppress(OSError):
                path.parent.rmdir()


def _write_feature(store: Store, chunk: Chunk, name: str, new: dict[Block, Vectors], overlay: bool) -> None:
    grid, (functions, instances, dim, n, replicates) = store.grid, chunk
    index = (functions, instances, store.dims.index(dim), store.n.index(n), replicates)
    steps = (grid.function_step, grid.instance_step, 1, 1, grid.replicate_step)
    region = tuple(slice(k * step, (k + 1) * step) for k, step in zip(index, steps, strict=True))
    for field, group in enumerate(("", "reasons/")):
        array = store.array(group + name, "r+")
        shape = tuple(len(range(length)[part]) for length, part in zip(array.shape, region, strict=True))
        values = np.asarray(array[region]) if overlay else np.full(shape, array.fill_value, array.dtype)
        first = store.array(f"estimates/{group}{name}", "r+") if replicates == 0 else None
        estimates = np.asarray(first[region[:4]]) if overlay and first is not None else values[..., 0].copy()
        for block, vectors in new.items():
            if name in block.features:
                at = tuple((np.array([grid.place(problem) for problem in block.problems]) % steps[:2]).T)
                found, start = np.asarray(vectors[field])[block.features.index(name)], max(0, block.start)
                columns = slice(start - region[4].start, block.stop - region[4].start)
                values[:, :, 0, 0, columns][at] = found[:, start - block.start :]
                if block.start == (ESTIMATE if store.resamples else 0):
                    estimates[:, :, 0, 0][at] = found[:, 0]
        array[region] = values
        sync_chunk(store.path / group / name, *index)
        if first is not None:
            first[region[:4]] = estimates
            sync_chunk(store.path / "estimates" / group / name, *index[:4])
