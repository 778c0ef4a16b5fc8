"""Before a store takes new problems: making sure that no stored y can pass for theirs."""

from contextlib import suppress
from itertools import product
from typing import Any

from elahpc.errors import InputError
from elahpc.store.reading import StoredStudy
from elahpc.store.records import Damaged
from elahpc.store.samples import marked_samples
from elahpc.store.y_chunks import YChunk
from elahpc.study.blocks import Key
from elahpc.study.resolved import resolve_stored


def vague_markers(grown: StoredStudy, on_disk: dict[str, Any]) -> dict[YChunk, list[Key]]:
    """The markers of y that do not say which problems they cover, as in format 1, each with those.

    Raises if a new problem would take the place of stored y, as in a copy that was made while a store grew.
    """
    if grown.attributes["study"]["problems"] == on_disk["study"]["problems"]:
        return {}
    store, before, found = grown.store, resolve_stored(on_disk["study"]).problems.keys, {}
    for dim, n in product(store.dims, store.n):
        problems = store.chunking.by_y_chunk(before, dim * n)
        for y_chunk in marked_samples(store, dim, n)[1]:
            with suppress(Damaged):  # then it covers nothing
                marker = y_chunk.require_marker(())
                for label, instance in y_chunk.misplaced(marker):
                    raise InputError(
                        f"{store.path} holds y of {label} (instance {instance}), which its list of "
                        "problems lacks. Run the study that added it first, or run this one into a new store"
                    )
                if marker.positions is None:
                    found[y_chunk] = problems[y_chunk.index]
    return found
