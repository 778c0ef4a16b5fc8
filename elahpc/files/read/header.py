"""Where the table lies in a sheet of fields: its header, its body, and what stands around them."""

import re
from collections import Counter
from typing import NamedTuple

from elahpc.errors import InputError
from elahpc.files.read.number_text import NO_VALUE, Field, read_number
from elahpc.files.read.sheet import Sheet

_TRIED_ROWS = 400
_SUMMARY = re.compile(
    r"(grand |sub)?(totals?|sum|mean|average|avg|median|min(imum)?|max(imum)?|count|best|worst"
    r"|st(an)?d(ard)?[. _]*(dev(iation)?)?|stdev|sd|variance"
    r"|summe|gesamt|mittelwert|moyenne|somme|media|suma|\d\d%)\.?:?",
    re.IGNORECASE,
)
_NO_RESULT = re.compile(r"[-+]?(nan?|inf)|failed|#N/A", re.IGNORECASE)  # which cannot head a lone column
_UNIT = re.compile(r"[\[(].*[\])]|[-–%°]\w?|[kMGmµμnc]?(m|g|s|N|Pa|W|J|V|A|K|Hz)([/^²³].*)?|deg|rad|bar|rpm|")


class FoundTable(NamedTuple):
    names: list[str]
    """One for each column; "" where the header has none."""
    rows: list[list[Field]]
    lines: list[int]
    remarks: list[str]
    has_header: bool
    header_lines: list[int]
    """Where the header stands again."""
    shifted: list[int]
    """The rows that have lost or gained a field, so that no number's column is certain."""


class _Label(str):
    """A row's first field that begins like a comment, and is none."""


def spelled(field: Field) -> str:
    """A field as text, with a spreadsheet's 3.0 as 3."""
    return field if isinstance(field, str) else repr(field).removesuffix(".0")


def lines_in_words(lines: list[int]) -> str:
    more = f" and {len(lines) - 5:,} more" if len(lines) > 5 else ""
    return f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:5]))}{more}"


def _is_comment(row: list[Field]) -> bool:
    first = spelled(row[0])
    marked = first.startswith(("#", "%", "//")) and not isinstance(first, _Label)
    return marked and not re.fullmatch(r"#[A-Z/0]+[!?]?", first)


def _mark_labels(rows: list[list[Field]]) -> None:
    """#12 is a label if most rows of numbers begin so, and none with a number, as rows struck out would."""
    if not any(spelled(row[0]).startswith("#") for row in rows[len(rows) // 2 :]):
        return
    data = [row for row in rows if any(map(read_number, row[1:]))]
    labelled = [row for row in data if re.fullmatch(r"#[\w-]+", spelled(row[0]))]
    if 2 * len(labelled) > len(data) and not any(read_number(row[0]) for row in data):
        for row in labelled:
            row[0] = _Label(row[0])


def _is_word(field: Field) -> bool:
    return field != "" and not read_number(field) and not NO_VALUE.fullmatch(spelled(field))


def _numeric_columns(rows: list[list[Field]]) -> list[int]:
    """The positions at which the later rows mostly hold numbers."""
    later = rows[len(rows) // 3 :]
    tried = later[:: 1 + len(later) // _TRIED_ROWS]
    numbers = Counter(index for row in tried for index, field in enumerate(row) if read_number(field))
    words = Counter(index for row in tried for index, field in enumerate(row) if _is_word(field))
    return sorted(index for index, count in numbers.items() if count > max(words[index], len(tried) // 10))


def _at(row: list[Field], indices: list[int]) -> list[Field]:
    return [row[index] if index < len(row) else "" for index in indices]


def _is_data(row: list[Field], numeric: list[int]) -> bool:
    fields = _at(row, numeric)
    numbers = sum(bool(read_number(field)) for field in fields)
    if len(row) == 1 and numeric == [0] and _NO_RESULT.fullmatch(spelled(row[0])):
        return True
    return not _is_comment(row) and (
        2 * numbers > len(fields) or (numbers > 0 and not any(map(_is_word, fields)))
    )


def _is_numbered_header(row: list[Field], below: list[list[Field]]) -> bool:
    """Whether the row is 0, 1, 2, ..., as pandas heads unnamed columns, over numbers of another kind."""
    numbers = [spelled(field) for field in row if read_number(field)]
    runs = ([str(start + step) for step in range(len(numbers))] for start in (0, 1))
    fractions = (re.search(r"\d[.,]\d", spelled(field)) for later in below[:5] for field in later)
    counts_on = any(numbers in (run, [*run[:-1], "0"]) for run in runs)
    return len(numbers) > 1 and counts_on and (any(map(_is_word, row)) or any(fractions))


def _uncommented(row: list[Field], separator: str, width: int) -> list[Field]:
    """NumPy writes its header as a comment. A lone # heads a column of row numbers, if there is room."""
    if not _is_comment(row) or (row[0] in ("#", "%") and (separator != " " or len(row) <= width)):
        return row
    first = spelled(row[0]).lstrip("#%/ ")
    fields = [first, *row[1:]] if first else row[1:]
    words: list[Field] = list(re.split(r"[\s,;]+", first))
    return words if len(fields) == 1 and len(words) == width else fields


def _header(above: list[list[Field]], numeric: list[int]) -> int | None:
    """Of the rows above the numbers, the one that names most of their columns: not a title, nor units."""

    def merit(index: int) -> tuple[bool, int, int]:
        fields = [spelled(field) for field in _at(above[index], numeric)]
        units = all(_UNIT.fullmatch(field) for field in fields)
        return not units, len({field for field in fields if field and not read_number(field)}), index

    named = [index for index in range(len(above)) if 2 * merit(index)[1] > len(numeric) - 1]
    return max(named, key=merit, default=None)


def _is_title(row: list[Field], below: list[list[Field]], numeric: list[int]) -> bool:
    """Whether it is too short for a header, and not because commas have cut the numbers below in two."""
    return len(row) < numeric[-1] and any(
        "." in spelled(field) for later in below for field in _at(later, numeric)
    )


def _first_data_row(rows: list[list[Field]], numeric: list[int]) -> int:
    """Settings above the header, such as `seed,1,rows,500`, may look like data, so look on for a header."""
    for index, row in enumerate(rows[:50]):
        if not any(map(read_number, row)) and not _is_comment(row):
            break
        if sum(bool(read_number(field)) for field in _at(row, numeric)) == len(numeric):
            return next(index for index, row in enumerate(rows) if _is_data(row, numeric))
    full = (index for index, row in enumerate(rows) if all(map(read_number, _at(row, numeric))))
    first = next(full, len(rows) - 1)
    headers = [index for index in range(first) if all(map(_is_word, _at(rows[index], numeric[1:])))]
    start = headers[0] if headers and len(numeric) > 1 else 0
    return next((index for index in range(start, len(rows)) if _is_data(rows[index], numeric)), len(rows))


def _sums_up(row: list[Field], body: list[list[Field]]) -> bool:
    """Whether the row carries a label such as "Mean" in a column that is not made of such words."""
    labelled = [index for index, field in enumerate(row) if _SUMMARY.fullmatch(spelled(field))]
    earlier = body[: max(1, len(body) // 2)][:_TRIED_ROWS]
    return any(
        not any(_SUMMARY.fullmatch(spelled(_at(other, [at])[0])) for other in earlier) for at in labelled
    )


def find_table(sheet: Sheet) -> FoundTable:
    rows = sheet.rows
    _mark_labels(rows)
    numeric = _numeric_columns([row for row in rows if not _is_comment(row)])
    if not numeric:
        where = "" if sheet.separator else f" in {sheet.form}"  # without numbers, the separator is a guess
        raise InputError(f"found no rows of numbers{where}" if rows else "the file is empty")
    first = _first_data_row(rows, numeric)
    header: int | None
    if first < len(rows) and _is_numbered_header(rows[first], rows[first + 1 :]):
        first, header = first + 1, first
    else:
        above = [_uncommented(row, sheet.separator, numeric[-1] + 1) for row in rows[:first]]
        header = _header(above, numeric)
        if header is not None and _is_title(above[header], rows[first : first + 5], numeric):
            header = None
    names = [] if header is None else _uncommented(rows[header], sheet.separator, numeric[-1] + 1)

    skipped = {"Above the table": [line for at, line in enumerate(sheet.lines[:first]) if at != header]}
    found = FoundTable([spelled(name) for name in names], [], [], [], header is not None, [], [])
    for index in range(first, len(rows)):
        row, why = rows[index], ""
        if header is not None and row == rows[header]:
            why = "The header again"
            found.header_lines.append(sheet.lines[index])
        elif _is_comment(row) or (len(row) == 1 and _is_word(row[0]) and numeric[0] == 0):
            why = "Remarks"
        elif index >= len(rows) - 12 and _sums_up(row, found.rows):
            why = "Totals"
        if why:
            skipped.setdefault(why, []).append(sheet.lines[index])
        else:
            found.rows.append(row)
            found.lines.append(sheet.lines[index])
    while (
        found.rows
        and not _is_data(found.rows[-1], numeric)
        and any(map(_is_word, _at(found.rows[-1], numeric)))
    ):
        found.rows.pop()
        skipped.setdefault("Below the table", []).insert(0, found.lines.pop())
    found.remarks.extend(f"{why}, and skipped: {lines_in_words(at)}." for why, at in skipped.items() if at)
    if not found.rows:
        raise InputError(f"found no rows of numbers in {sheet.form}")
    written = dict(zip(sheet.lines, sheet.widths, strict=True))
    widths = [written[line] for line in found.lines]
    if sheet.separator == " ":
        widths = list(map(len, found.rows))
    elif header is not None and sheet.widths[header] == Counter(widths).most_common(1)[0][0]:
        usual = Counter(map(len, found.rows)).most_common(1)[0][0]
        found.names.extend([""] * (usual - len(found.names)))  # last columns without a heading
    if sheet.separator:
        found.shifted.extend(_shifted_rows(found, widths, numeric[-1], sheet.separator == " "))
    _fit_header(found, sheet.separator)
    return found


def _shifted_rows(found: FoundTable, widths: list[int], last: int, spaces: bool) -> list[int]:
    """`last` is the last column of numbers. Between spaces, an empty field always vanishes.

    With another separator, many short rows are the writer's habit of leaving off empty fields at the end.
    """
    full = sorted(widths)[9 * (len(widths) - 1) // 10]
    short, long = [], []
    for index, row in enumerate(found.rows):
        if widths[index] < full and (len(row) <= last or _is_word(row[last])):
            short.append(index)
        elif len(row) > max(full, len(found.names), last + 1) and read_number(row[last + 1]):
            long.append(index)
    return sorted(long + short) if spaces or 10 * len(short) <= max(10, len(widths)) else long


def _fit_header(found: FoundTable, separator: str) -> None:
    """Give the header and every row one width. In text, a longer row means misaligned fields."""
    widths = Counter(map(len, found.rows))
    usual, width = widths.most_common(1)[0][0], max(*widths, len(found.names))
    if found.has_header and separator and usual == len(found.names) + 1 and found.names[0]:
        labels = [spelled(row[0]) for row in found.rows]
        if len(set(labels)) == len(labels) and not any(re.search(r"\d[.,]\d", label) for label in labels):
            found.names.insert(0, "")  # R leaves the column of row names without a heading
    expected = (
        len(found.names) if found.has_header else max(w for w, n in widths.items() if 10 * n > widths[usual])
    )
    for row, line in zip(found.rows, found.lines, strict=True) if separator else ():
        if any(map(read_number, row[expected:])) or (len(row) > expected and separator == " "):
            advice = "; if it has decimal commas, save it with semicolons" if separator == "," else ""
            raise InputError(
                f"line {line} has {len(row)} fields, but the table has {expected} columns{advice}"
            )
    found.names.extend([""] * (width - len(found.names)))
    for row in found.rows:
        row.extend([""] * (width - len(row)))
