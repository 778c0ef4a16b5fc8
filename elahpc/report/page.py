"""A self-contained page, with each of its tables as CSV and each of its figures as PDF and PNG beside it."""

import base64
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from elahpc import __version__
from elahpc.analysis.results.opening import Lacking
from elahpc.files.write.csv_text import write_csv
from elahpc.progress import Progress
from elahpc.report.drawing import style

_PRINT_DPI = 300  # for the parts of a PDF that are pixels


@dataclass(frozen=True)
class Note:
    """Text that stands out: a warning, or what the results lack."""

    text: str


@dataclass(frozen=True)
class Names:
    """A list of names that stands out, as an answer does."""

    lead: str
    names: Sequence[str]


@dataclass(frozen=True)
class Bullets:
    lead: str
    items: Sequence[str]


@dataclass(frozen=True, eq=False)
class Table:
    """`table` goes to tables/NAME.csv. The page has the first `rows` of `shown`, or else of `table`."""

    name: str
    caption: str
    table: pd.DataFrame
    shown: pd.DataFrame | None = None
    rows: int = 60
    folded: bool = True


@dataclass(frozen=True)
class Picture:
    """One figure for each of `drawings`, as figures/NAME.pdf, or else NAME_1.pdf and so on."""

    name: str
    caption: str
    drawings: Sequence[Callable[[], Figure]]


Part = str | Note | Names | Bullets | Table | Picture


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[Part]


def section(title: str, *groups: Iterable[Part]) -> Section:
    """Collect groups of parts. If a generator raises `Lacking`, the message stands in for its other parts."""
    parts: list[Part] = []
    for group in groups:
        try:
            for part in group:
                parts.append(part)
        except Lacking as lack:
            parts.append(Note(f"Not shown. {lack}."))
    return Section(title, parts)


def write_page(
    folder: Path,
    title: str,
    subtitle: str,
    sections: Sequence[Section],
    *,
    drawn: bool = True,
    progress: bool = False,
) -> None:
    """Write index.html, tables/ and figures/ into `folder`, which is normally an `output_folder`.

    Unless `drawn`, pictures are left out.
    """
    sections = [
        Section(section.title, [part for part in section.parts if drawn or not isinstance(part, Picture)])
        for section in sections
    ]
    sections = [section for section in sections if section.parts]
    parts = [part for section in sections for part in section.parts]
    for table in (part for part in parts if isinstance(part, Table)):
        (folder / "tables").mkdir(exist_ok=True)
        write_csv(table.table, folder / "tables" / f"{table.name}.csv")
    pictures = [part for part in parts if isinstance(part, Picture)]
    images = _draw(pictures, folder / "figures", progress) if pictures else {}
    environment = Environment(
        loader=PackageLoader("elahpc.report", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(kind=lambda part: type(part).__name__, shown=_shown, visible=_visible)
    page = environment.get_template("page.html").render(
        title=title, subtitle=subtitle, sections=sections, images=images, version=__version__
    )
    (folder / "index.html").write_text(page, encoding="utf-8")


def _draw(pictures: list[Picture], folder: Path, progress: bool) -> dict[str, list[dict[str, Any]]]:
    folder.mkdir(exist_ok=True)
    images: dict[str, list[dict[str, Any]]] = {picture.name: [] for picture in pictures}
    total = sum(len(picture.drawings) for picture in pictures)
    with style(), Progress("Figures", total, enabled=progress) as shown:
        for picture in pictures:
            for number, drawing in enumerate(picture.drawings, start=1):
                name = picture.name if len(picture.drawings) == 1 else f"{picture.name}_{number}"
                images[picture.name].append(_save(drawing(), folder, name))
                shown.advance(1)
    return images


def _save(figure: Figure, folder: Path, name: str) -> dict[str, Any]:
    if layout := figure.get_layout_engine():  # once, and not again with a draw of its own for each format
        layout.execute(figure)
        figure.set_layout_engine(None)
    figure.savefig(folder / f"{name}.png")
    figure.savefig(folder / f"{name}.pdf", dpi=_PRINT_DPI, metadata={"CreationDate": None})
    data = base64.b64encode((folder / f"{name}.png").read_bytes()).decode("ascii")
    return {"name": name, "data": data, "width": round(figure.get_figwidth() * 120)}


def _visible(part: Table) -> pd.DataFrame:
    table = part.table if part.shown is None else part.shown
    return table.reset_index(drop=not any(table.index.names), allow_duplicates=True)


def _shown(value: Any) -> tuple[str, str]:
    """A table value's CSS class and text. Yes and no differ in sign and word, not only in colour."""
    if isinstance(value, bool | np.bool_):
        return ("yes", "✓ yes") if value else ("no", "✗ no")
    if pd.isna(value):
        return "missing", "–"
    if isinstance(value, Integral):
        return "number", f"{value:,}"
    if isinstance(value, Real):
        return "number", f"{value:,.0f}" if 1000 <= abs(float(value)) < 1e7 else f"{value:z.3g}"
    return "text", str(value)
