"""A file as rows of fields, before its header is known; and the limits on the size of any file."""

import io
import zipfile
from collections.abc import Iterable
from typing import NamedTuple

from elahpc.errors import InputError
from elahpc.files.read.number_text import Field

MAX_BYTES = 300_000_000
MAX_LINES = 1_000_000
MAX_COLUMNS = 2_000
MAX_FIELDS = 10_000_000

TRIED_LINES = 300
BLANKS = " \t\r\n\xa0\u202f\u200b\ufeff\x1a"


class Sheet(NamedTuple):
    """The rows that are not blank, without trailing empty fields, and the line on which each stands."""

    rows: list[list[Field]]
    lines: list[int]
    widths: list[int]
    """The number of fields in each row, with the trailing empty ones."""
    form: str
    separator: str = ""


def check_size(lines: int, columns: int, size: int = 0) -> None:
    for count, limit, what in (
        (size, MAX_BYTES, "bytes"),
        (lines, MAX_LINES, "lines"),
        (columns, MAX_COLUMNS, "columns"),
        (lines * columns, MAX_FIELDS, "fields"),
    ):
        if count > limit:
            raise InputError(f"the file is over the limit of {limit:,} {what}")


def sheet_from_rows(numbered: Iterable[tuple[int, list[Field]]], form: str, separator: str = "") -> Sheet:
    sheet, width = Sheet([], [], [], form, separator), 0
    for line, fields in numbered:
        written = len(fields)
        while fields and fields[-1] == "":
            fields.pop()
        if fields:
            sheet.rows.append(fields)
            sheet.lines.append(line)
            sheet.widths.append(written)
            width = max(width, len(fields))
            check_size(len(sheet.rows), width)
    return sheet


def zip_members(data: bytes) -> list[str]:
    """The names in a zip archive, if `data` is one. One that would unpack past the limit is refused."""
    if not data.startswith(b"PK\x03\x04"):
        return []
    members = zipfile.ZipFile(io.BytesIO(data)).infolist()
    check_size(0, 0, sum(member.file_size for member in members))
    return [member.filename for member in members]
