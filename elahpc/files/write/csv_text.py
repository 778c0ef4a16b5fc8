"""CSV in which users' names stay text when a spreadsheet opens it."""

from pathlib import Path
from typing import IO, Any

import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def as_text(field: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from reading a string as a formula."""
    return f"'{field}" if isinstance(field, str) and field.lstrip(" ").startswith(_FORMULA_STARTS) else field


def write_csv(table: pd.DataFrame, target: Path | IO[str], *, header: bool = True) -> None:
    """Write the columns of `table`, and its index if that has a name. Floats keep every digit."""
    table = table.reset_index(drop=not any(table.index.names), allow_duplicates=True)
    for position, (_, column) in enumerate(table.items()):
        if not pd.api.types.is_numeric_dtype(column):
            changes = {field: as_text(field) for field in column.dropna().unique() if as_text(field) != field}
            if changes:
                table.isetitem(position, column.astype(object).replace(changes))
    table.rename(columns=as_text).to_csv(target, index=False, header=header, lineterminator="\n")
