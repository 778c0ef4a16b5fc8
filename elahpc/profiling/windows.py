"""Features of successive stretches of a run. An optimiser chose those rows, so they get no error bars."""

import numpy as np
import pandas as pd

from elahpc.errors import InputError
from elahpc.features.batch import Batch
from elahpc.features.one_sample import features_for, reasons_in_words
from elahpc.profiling.cautions import Spelling, run_cautions
from elahpc.profiling.notes import MEANINGLESS, low_entropies
from elahpc.profiling.preparation import Prepared
from elahpc.profiling.summary import Request

MAX_WINDOWS = 10_000


def windowed_features(
    prepared: Prepared, request: Request, size: int, spell: Spelling
) -> tuple[pd.DataFrame, list[str]]:
    """A table with a row for each window and feature, and warnings.

    `first_row` and `last_row` count from 1 among the rows given. All windows have the bounds of the whole
    run. Rows after the last full window are not used, as features compare only at one size.
    """
    sample, scale_y, seed = prepared.sample, request.treatment.scale_y, int(request.seed)
    if not 1 <= (count := len(sample.x) // size) <= MAX_WINDOWS:
        raise InputError(
            f"windows of {size:,} rows make {count:,} of these {len(sample.x):,} rows; there must be 1 to "
            f"{MAX_WINDOWS:,}"
        )
    selection, tables = features_for(prepared.given, Batch.whole(sample, seed, scale_y), request.features), []
    for number, rows in enumerate(np.arange(count * size).reshape(count, size), start=1):
        window = Batch.whole(sample.of_rows(rows), seed, scale_y)
        vectors = selection.compute(window)
        notes = reasons_in_words(vectors, selection.names, 0)
        notes = dict.fromkeys(low_entropies(window, selection), MEANINGLESS) | notes
        first, last = prepared.positions[rows[[0, -1]]] + 1
        columns = {"window": number, "first_row": first, "last_row": last, "feature": selection.names}
        values = {"value": vectors.values[:, 0, 0], "note": [notes.get(name, "") for name in selection.names]}
        tables.append(pd.DataFrame(columns | values))
    warnings = [caution.text for caution in run_cautions(prepared, spell)]
    if rest := len(sample.x) - count * size:
        warnings.append(f"The last {rest:,} of the rows fill no window, and are not used.")
    return pd.concat(tables, ignore_index=True), warnings
