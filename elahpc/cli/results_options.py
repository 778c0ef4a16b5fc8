"""The arguments that `report`, `suite` and `export` share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from elahpc.cli.study_options import items

if TYPE_CHECKING:
    from elahpc.analysis.results.opening import Results

Stores = Annotated[
    list[Path],
    typer.Argument(
        metavar="STORE...", help="Stores to join, or your own tables of features.", show_default=False
    ),
]
NoFigures = Annotated[
    bool, typer.Option("--no-figures", help="Only the page's text and tables; much quicker.")
]
Out = Annotated[
    Path, typer.Option(metavar="DIR", help="A new or empty folder, or one that this command wrote.")
]
Features = Annotated[str | None, typer.Option(metavar="LIST", help="Some of its features, sets or families.")]
FirstReplicates = Annotated[int | None, typer.Option(metavar="N", min=1, help="Only the first N replicates.")]
NoiseShare = Annotated[
    float,
    typer.Option(help="A feature has settled when its noise is this share of its spread between functions."),
]
Resamples = Annotated[
    int,
    typer.Option(
        metavar="N", help="Bootstrap the Levene trend tests with N resamples; 0 is the closed form."
    ),
]


def open_selection(stores: list[Path], replicates: int | None = None, **lists: str | None) -> "Results":
    """`lists` are the selections of `open_results`, as typed."""
    from elahpc.analysis.results.opening import open_results
    from elahpc.files.read.features import read_feature_table

    sources = [read_feature_table(path) if path.is_file() else path for path in stores]
    labels: dict[str, Any] = {axis: items(text) for axis, text in lists.items()}
    return open_results(sources, replicates=replicates, progress=True, **labels)
