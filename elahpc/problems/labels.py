"""The names by which users may ask for a function, wherever they ask."""

import re
from collections.abc import Collection, Mapping


def short_name(number: int) -> str:
    return f"f{number:02d}"


def labels_called(
    name: object, labels: Collection[str], numbers: Mapping[int, str] | None = None
) -> list[str]:
    """Those of `labels`, such as "bbob.f08", whose whole text, suite or short name is `name`.

    8 and "f8" stand for "f08", or for what `numbers` has under 8 if that is given.
    """
    spellings = [text := str(name)]
    if match := re.fullmatch(r"f?(\d{1,9})", text):
        by_number = short_name(int(match[1])) if numbers is None else numbers.get(int(match[1]), text)
        spellings.insert(0 if text.isdecimal() else 1, by_number)
    for spelling in spellings:
        if found := [label for label in labels if spelling in (label, *label.split(".", 1))]:
            return found
    return []
