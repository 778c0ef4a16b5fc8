"""An answer, and the phrases that several questions share."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from elahpc.profiling.models.landscape import Landscape

_LISTED = 8


class Answer(NamedTuple):
    answer: Literal["yes", "no", "unknown"]
    evidence: str


def unknown(found: str, remedy: str) -> Answer:
    """Every unknown says what would settle it."""
    return Answer("unknown", f"{found}; {remedy} would settle it.")


def more_rows(landscape: Landscape) -> str:
    return f"more rows (try {float(f'{4 * len(landscape.y):.1g}'):,.0f}) or less noise"


def repeats_or_rows(landscape: Landscape) -> str:
    return f"{'more' if landscape.is_repeated else '50'} repeated points, {more_rows(landscape)}"


def unresolved(landscape: Landscape) -> Answer:
    """For a question that needs a better model than there is."""
    explained = percent(1 - landscape.smooth.unexplained)
    return unknown(f"The best smooth model predicts {explained} of the variance of y", more_rows(landscape))


def percent(share: float) -> str:
    """Short. Only all or more is 100 %."""
    if share < 0.001:
        return "under 0.1%"
    if share > 0.999:
        return "over 99.9%" if share < 1 else "100%"
    return f"{share:.0%}" if 0.095 <= share <= 0.99 else f"{share:.1%}"


def deviations(size: float) -> str:
    """A difference in y, in a unit that does not depend on y's own."""
    return f"{size:#.2g}".rstrip(".") + " standard deviations"


def listed(items: Sequence[str]) -> str:
    """As "a, b and c", or the first few of many."""
    if len(items) > _LISTED + 2:
        items = [*items[:_LISTED], f"{len(items) - _LISTED:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
