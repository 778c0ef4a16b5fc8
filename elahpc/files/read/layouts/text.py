"""Delimited text, such as CSV and TSV."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from bs4 import UnicodeDammit

from elahpc.errors import InputError
from elahpc.files.read.number_text import Field, read_number
from elahpc.files.read.sheet import BLANKS, TRIED_LINES, Sheet, check_size, sheet_from_rows

SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".tab")
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_NEARLY_AS_GOOD = 0.7


def _split(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[tuple[int, list[Field]]]:
    if separator == " ":
        lines = (line.replace("\t", " ").lstrip() for line in lines)
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict), 1
    try:
        for fields in reader:
            yield line, [field.strip(BLANKS) for field in fields]
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line} has a quote that is not closed, or is no table ({error})") from None


def _separator(lines: list[str]) -> str:
    """The first separator that leaves about as many digits in whole numbers as the best one does.

    Counting digits tells `1,5;2,5` from `1,5,2,5`, and the order keeps a space in a date from winning.
    """
    tried = [line[:20_000] for line in islice(filter(str.strip, lines), TRIED_LINES)]
    digits = dict.fromkeys(_SEPARATORS, 0)
    for separator in _SEPARATORS:
        for line in tried:
            fields = [str(field) for _, row in _split([line], separator) for field in row]
            if len(fields) > 1:
                digits[separator] += sum(len(field) for field in fields if read_number(field))
    digits[" "] = int(digits[" "] * _NEARLY_AS_GOOD)
    return next(mark for mark, count in digits.items() if count >= _NEARLY_AS_GOOD * max(digits.values()))


def decoded(data: bytes) -> str:
    if not data:  # for which the library logs a complaint
        return ""
    return UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup or ""


def recognises(data: bytes) -> bool:
    """Whatever no other layout has taken."""
    return True


def read(data: bytes, sheet_name: str | None) -> Sheet:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(
            "this is a zip archive, or a spreadsheet such as .xls or .ods; save it as .xlsx or CSV"
        )
    check_size(data.count(b"\n"), 1)
    text = decoded(data)
    if "\0" in text:
        raise InputError(
            "this is not CSV, TSV, Excel (.xlsx), Parquet, NumPy or MATLAB: it holds binary data"
        )
    if re.match(r'\s*(\[\s*)?\{\s*"|\s*<[?!a-z]', text):
        raise InputError("this is JSON, XML or HTML; save the table as CSV")
    lines = io.StringIO(text, newline="").readlines()
    separator = _separator(lines)
    if separator != " ":  # which may pad its fields
        check_size(len(lines), 1 + text.count(separator) // max(1, len(lines)))
    sheet = sheet_from_rows(
        _split(lines, separator), f"text separated by {_SEPARATORS[separator]}", separator
    )
    for line, row in zip(sheet.lines, sheet.rows, strict=True) if '"' in text else ():
        if any(_holds_rows(str(field), separator, len(row)) for field in row):
            raise InputError(f"line {line} has a quote that is not closed, which swallows the lines after it")
    return sheet


def _holds_rows(field: str, separator: str, width: int) -> bool:
    later = field.partition("\n")[2].partition("\n")[0].split(separator)
    return len(later) >= max(2, width) and 2 * sum(bool(read_number(part.strip())) for part in later) > len(
        later
    )
