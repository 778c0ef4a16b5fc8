"""Where the table lies in a grid of cells: its header, its body, and what stands around them."""

import re
from collections import Counter
from typing import NamedTuple

from elahpc.errors import InputError
from elahpc.files.read.number_text import NO_VALUE, Cell, read_number
from elahpc.files.read.sheet import Grid

_TRIED_ROWS = 400
_SUMMARY = re.compile(
    r"(grand |sub)?(totals?|sum|mean|average|avg|median|min(imum)?|max(imum)?|count|best|worst"
    r"|st(an)?d(ard)?[. _]*(dev(iation)?)?|stdev|sd|variance"
    r"|summe|gesamt|mittelwert|moyenne|somme|media|suma|\d\d%)\.?:?",
    re.IGNORECASE,
)
_UNIT = re.compile(r"[\[(].*[\])]|[-–%°]\w?|[kMGmµμnc]?(m|g|s|N|Pa|W|J|V|A|K|Hz)([/^²³].*)?|deg|rad|bar|rpm|")


class Layout(NamedTuple):
    names: list[str]
    """One for each column; "" where the header has none."""
    rows: list[list[Cell]]
    lines: list[int]
    remarks: list[str]
    has_header: bool


def spelled(cell: Cell) -> str:
    """A cell as text, with a spreadsheet's 3.0 as 3."""
    return cell if isinstance(cell, str) else repr(cell).removesuffix(".0")


def lines_in_words(lines: list[int]) -> str:
    more = f" and {len(lines) - 5:,} more" if len(lines) > 5 else ""
    return f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:5]))}{more}"


def _is_comment(row: list[Cell]) -> bool:
    first = spelled(row[0])
    return first.startswith(("#", "%", "//")) and not re.fullmatch(r"#[A-Z/0]+[!?]?", first)


def _is_word(cell: Cell) -> bool:
    return cell != "" and not read_number(cell) and not NO_VALUE.fullmatch(spelled(cell))


def _numeric_columns(rows: list[list[Cell]]) -> list[int]:
    """The places at which the later rows mostly hold numbers."""
    later = rows[len(rows) // 3 :]
    tried = later[:: 1 + len(later) // _TRIED_ROWS]
    numbers = Counter(place for row in tried for place, cell in enumerate(row) if read_number(cell))
    words = Counter(place for row in tried for place, cell in enumerate(row) if _is_word(cell))
    return sorted(place for place, count in numbers.items() if count > max(words[place], len(tried) // 10))


def _at(row: list[Cell], places: list[int]) -> list[Cell]:
    return [row[place] if place < len(row) else "" for place in places]


def _is_data(row: list[Cell], numeric: list[int]) -> bool:
    cells = _at(row, numeric)
    numbers = sum(bool(read_number(cell)) for cell in cells)
    return not _is_comment(row) and (
        2 * numbers > len(cells) or (numbers > 0 and not any(map(_is_word, cells)))
    )


def _is_numbered_header(row: list[Cell], below: list[list[Cell]]) -> bool:
    """Whether the row is 0, 1, 2, ..., as pandas heads unnamed columns, over numbers of another kind."""
    numbers = [spelled(cell) for cell in row if read_number(cell)]
    runs = ([str(start + step) for step in range(len(numbers))] for start in (0, 1))
    fractions = (re.search(r"\d[.,]\d", spelled(cell)) for later in below[:5] for cell in later)
    counts_on = any(numbers in (run, [*run[:-1], "0"]) for run in runs)
    return len(numbers) > 1 and counts_on and (any(map(_is_word, row)) or any(fractions))


def _uncommented(row: list[Cell], separator: str, width: int) -> list[Cell]:
    """NumPy writes its header as a comment. A lone # heads a column of row numbers, if there is room."""
    if not _is_comment(row) or (row[0] in ("#", "%") and (separator != " " or len(row) <= width)):
        return row
    first = spelled(row[0]).lstrip("#%/ ")
    cells = [first, *row[1:]] if first else row[1:]
    words: list[Cell] = list(re.split(r"[\s,;]+", first))
    return words if len(cells) == 1 and len(words) == width else cells


def _header(above: list[list[Cell]], numeric: list[int]) -> int | None:
    """Of the rows above the numbers, the one that names most of their columns: not a title, nor units."""

    def merit(place: int) -> tuple[bool, int, int]:
        cells = [spelled(cell) for cell in _at(above[place], numeric)]
        units = all(_UNIT.fullmatch(cell) for cell in cells)
        return not units, len({cell for cell in cells if cell and not read_number(cell)}), place

    named = [place for place in range(len(above)) if 2 * merit(place)[1] > len(numeric) - 1]
    return max(named, key=merit, default=None)


def _is_title(row: list[Cell], below: list[list[Cell]], numeric: list[int]) -> bool:
    """Whether it is too short for a header, and not because commas have cut the numbers below in two."""
    return len(row) < numeric[-1] and any(
        "." in spelled(cell) for later in below for cell in _at(later, numeric)
    )


def _first_data_row(rows: list[list[Cell]], numeric: list[int]) -> int:
    """Settings above the header, such as `seed,1,rows,500`, may look like data, so look on for a header."""
    for place, row in enumerate(rows[:50]):
        if not any(map(read_number, row)) and not _is_comment(row):
            break
        if sum(bool(read_number(cell)) for cell in _at(row, numeric)) == len(numeric):
            return next(place for place, row in enumerate(rows) if _is_data(row, numeric))
    full = (place for place, row in enumerate(rows) if all(map(read_number, _at(row, numeric))))
    first = next(full, len(rows) - 1)
    headers = [place for place in range(first) if all(map(_is_word, _at(rows[place], numeric[1:])))]
    start = headers[0] if headers and len(numeric) > 1 else 0
    return next((place for place in range(start, len(rows)) if _is_data(rows[place], numeric)), len(rows))


def _sums_up(row: list[Cell], body: list[list[Cell]]) -> bool:
    """Whether the row carries a label such as "Mean" in a column that is not made of such words."""
    labelled = [place for place, cell in enumerate(row) if _SUMMARY.fullmatch(spelled(cell))]
    earlier = body[: max(1, len(body) // 2)][:_TRIED_ROWS]
    return any(
        not any(_SUMMARY.fullmatch(spelled(_at(other, [at])[0])) for other in earlier) for at in labelled
    )


def find_table(grid: Grid) -> Layout:
    rows = grid.rows
    numeric = _numeric_columns([row for row in rows if not _is_comment(row)])
    if not numeric:
        where = "" if grid.separator else f" in {grid.form}"  # without numbers, the separator is a guess
        raise InputError(f"found no rows of numbers{where}" if rows else "the file is empty")
    first = _first_data_row(rows, numeric)
    header: int | None
    if first < len(rows) and _is_numbered_header(rows[first], rows[first + 1 :]):
        first, header = first + 1, first
    else:
        above = [_uncommented(row, grid.separator, numeric[-1] + 1) for row in rows[:first]]
        header = _header(above, numeric)
        if header is not None and _is_title(above[header], rows[first : first + 5], numeric):
            header = None
    names = [] if header is None else _uncommented(rows[header], grid.separator, numeric[-1] + 1)

    skipped = {"Above the table": [line for at, line in enumerate(grid.lines[:first]) if at != header]}
    layout = Layout([spelled(name) for name in names], [], [], [], header is not None)
    for place in range(first, len(rows)):
        row, why = rows[place], ""
        if header is not None and row == rows[header]:
            why = "The header again"
        elif _is_comment(row) or (len(row) == 1 and _is_word(row[0]) and numeric[0] == 0):
            why = "Remarks"
        elif place >= len(rows) - 12 and _sums_up(row, layout.rows):
            why = "Totals"
        if why:
            skipped.setdefault(why, []).append(grid.lines[place])
        else:
            layout.rows.append(row)
            layout.lines.append(grid.lines[place])
    while (
        layout.rows
        and not _is_data(layout.rows[-1], numeric)
        and any(map(_is_word, _at(layout.rows[-1], numeric)))
    ):
        layout.rows.pop()
        skipped.setdefault("Below the table", []).insert(0, layout.lines.pop())
    layout.remarks.extend(f"{why}, and skipped: {lines_in_words(at)}." for why, at in skipped.items() if at)
    if not layout.rows:
        raise InputError(f"found no rows of numbers in {grid.form}")
    _fit_header(layout, grid.separator)
    return layout


def _fit_header(layout: Layout, separator: str) -> None:
    """Give the header and every row one width. In text, a row of another width has its cells out of place."""
    widths = Counter(map(len, layout.rows))
    usual, width = widths.most_common(1)[0][0], max(*widths, len(layout.names))
    if layout.has_header and separator and usual == len(layout.names) + 1 and layout.names[0]:
        labels = [spelled(row[0]) for row in layout.rows]
        if len(set(labels)) == len(labels) and not any(re.search(r"\d[.,]\d", label) for label in labels):
            layout.names.insert(0, "")  # R leaves the column of row names without a heading
    expected = (
        len(layout.names)
        if layout.has_header
        else max(w for w, n in widths.items() if 10 * n > widths[usual])
    )
    for row, line in zip(layout.rows, layout.lines, strict=True) if separator else ():
        if any(map(read_number, row[expected:])) or (len(row) > expected and separator == " "):
            advice = "; if it has decimal commas, save it with semicolons" if separator == "," else ""
            raise InputError(
                f"line {line} has {len(row)} cells, but the table has {expected} columns{advice}"
            )
    layout.names.extend([""] * (width - len(layout.names)))
    for row in layout.rows:
        row.extend([""] * (width - len(row)))
