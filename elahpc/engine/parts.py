"""The two tasks that make results: computing a block into a part, and packing parts into a chunk."""

from functools import partial

import numpy as np

from elahpc.engine.block_function import compute_block
from elahpc.engine.evaluation.further import journalled_function
from elahpc.errors import RunError
from elahpc.features.selection import Vectors
from elahpc.store.chunks import FeatureChunk, feature_chunks
from elahpc.store.completion import ledger
from elahpc.store.folder import Store
from elahpc.store.samples import load_samples
from elahpc.study.blocks import Block
from elahpc.study.chunking import Chunk
from elahpc.study.inputs import Draw
from elahpc.study.recipe import Recipe


def compute_part(store: Store, recipe: Recipe, chunk: Chunk, block: Block, run: str) -> None:
    path = ledger.part_path(store, chunk, block)
    if not path.exists() and block.without(ledger.read_marker(store, chunk).blocks):
        vectors = compute_block(
            recipe,
            block,
            lambda draw: load_samples(store, recipe, Draw(block.dim, block.n, draw), block.problems),
            partial(journalled_function, store, recipe, block, run),
        )
        ledger.write_part(path, block, vectors)


def pack_chunk(store: Store, chunk: Chunk, asked: Block) -> None:
    """Move all of a chunk's parts into the arrays. With the marker, they must cover `asked`."""
    with store.locked(ledger.chunk_name(chunk)):
        marker, parts = ledger.read_marker(store, chunk), ledger.parts(store, chunk)
        if asked.without([*marker.blocks, *parts.values()]):
            raise RunError(
                f"saved blocks have vanished from {store.progress}; run again to compute them again"
            )
        new = {block: ledger.read_part(path) for path, block in parts.items() if block.without(marker.blocks)}
        if new:
            blocks = [asked, *(block for block in (*marker.blocks, *new) if block.without([asked]))]
            checksums = dict(marker.checksums)
            for piece in feature_chunks(store, chunk, list(new)):
                values, reasons = _joined(piece, marker, new)
                piece.write(values, reasons)
                checksums |= piece.checksums(values, reasons, blocks)
            messages = {name: text for vectors in new.values() for name, text in vectors.messages.items()}
            ledger.write_marker(store, chunk, ledger.Marker(blocks, messages | marker.messages, checksums))
        ledger.remove_parts(list(parts))


def _joined(
    piece: FeatureChunk, marker: ledger.Marker, new: dict[Block, Vectors]
) -> tuple[np.ndarray, np.ndarray]:
    """The values and reasons that are stored, with the new ones around them. None that is stored changes."""
    values, reasons = piece.read(marker)
    is_stored = piece.covered(marker.blocks)
    for block, vectors in new.items():
        for share in piece.shares([block]):
            at, row = piece.positions(share), block.features.index(piece.feature)
            columns = slice(share.start - block.start, share.stop - block.start)
            for whole, found in ((values, vectors.values), (reasons, vectors.reasons)):
                whole[at] = np.where(is_stored[at], whole[at], found[row, :, columns])
    values[np.isnan(values)] = np.nan  # the same bits as the fill value, which stands in for an absent file
    return values, reasons
