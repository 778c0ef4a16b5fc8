"""Reading a user's table from a file, whose layout is recognised by its content."""

import gzip
import io
import os
import sys
from pathlib import Path

from elahpc.errors import InputError
from elahpc.files.read.layouts import coco, excel, matlab, numpy_arrays, parquet, text
from elahpc.files.read.number_text import MARKS
from elahpc.files.read.sheet import MAX_BYTES, Sheet, check_size
from elahpc.files.read.tools.optuna import with_one_header
from elahpc.files.read.user_table import UserTable, from_sheet

STANDARD_INPUT = "-"
LAYOUTS = (numpy_arrays, excel, parquet, matlab, coco, text)
"""Each has `SUFFIXES`, `recognises(data)` and `read(data, sheet_name)`. They are tried in this order."""
SUFFIXES = sorted({".gz"}.union(*(layout.SUFFIXES for layout in LAYOUTS)))


def read_table(
    source: str | os.PathLike[str], *, sheet: str | None = None, decimal: str | None = None
) -> UserTable:
    """Read a file in any of the `LAYOUTS`, gzipped or not, by its content. "-" is standard input."""
    if decimal not in (None, *MARKS):
        raise InputError(f"the decimal mark is '.' or ',', not {decimal!r}")
    data = _bytes_of(source)
    try:
        if data.startswith(b"\x1f\x8b"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
        check_size(0, 0, len(data))
        content = next(layout for layout in LAYOUTS if layout.recognises(data)).read(data, sheet)
    except InputError:
        raise
    except Exception as error:  # each format's library has errors of its own for a damaged file
        raise InputError(f"the file is damaged, or of a kind that is not read: {error}") from None
    return from_sheet(with_one_header(content), decimal) if isinstance(content, Sheet) else content


def _bytes_of(source: str | os.PathLike[str]) -> bytes:
    if source == STANDARD_INPUT:
        return sys.stdin.buffer.read(MAX_BYTES + 1)
    try:
        check_size(0, 0, Path(source).stat().st_size)
        with open(source, "rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from None
