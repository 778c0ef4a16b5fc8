"""A store as plain tables: the samples, the resampled rows, the features and their summaries."""

import json
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from elahpc.analysis.reliability.spread import summaries
from elahpc.analysis.results.opening import Results
from elahpc.analysis.results.sources import PROBLEM
from elahpc.errors import InputError, unknown
from elahpc.files.write.archive_description import write_description
from elahpc.files.write.output_folder import output_folder
from elahpc.files.write.stream import SUFFIXES, parquet_module, table_stream
from elahpc.files.write.vectors import Gaps, Values, column_names, table_pieces, warn_if_unfinished
from elahpc.problems.outputs import Outputs
from elahpc.problems.space import Space
from elahpc.progress import Progress
from elahpc.sampling.schemes import replicate_counts
from elahpc.store.reading import StoredStudy

PARTS = ("samples", "resamples", "features", "replicates", "summaries")


def export_archive(
    results: Results, out: str | os.PathLike[str], *, parts: Collection[str] = PARTS, format: str = "csv"
) -> None:
    """Write the `parts` of one store into the folder `out`, holding only a piece of each in memory."""
    _check_format(format)
    for part in parts:
        if part not in PARTS:
            raise unknown("part", part, PARTS)
    store = results.sources[0].store
    if store is None or len(results.sources) > 1:
        raise InputError("an archive is written from one store")
    with output_folder(out, "export") as folder:
        if "features" in parts:
            _write_vectors(results, folder / "features", format, "estimates")
        if "replicates" in parts:
            _write_vectors(results, folder / "replicates", format, "replicates")
        if "summaries" in parts:
            _write(folder / "summaries", format, [summaries(results).drop(columns="value")])
        _write_cells(results, store, folder, format, parts)
        write_description(folder, results, results.features)
    warn_if_unfinished(results)


def export_table(
    results: Results,
    out: str | os.PathLike[str],
    *,
    values: Values = "replicates",
    pflacco_names: bool = False,
    format: str = "csv",
) -> None:
    """Write `elahpc.table` into the folder `out`, piece by piece."""
    _check_format(format)
    with output_folder(out, "export") as folder:
        gaps = _write_vectors(results, folder / "table", format, values, pflacco_names)
        write_description(folder, results, column_names(results.features, pflacco_names), values, gaps)
    gaps.warn()
    warn_if_unfinished(results)


def _check_format(format: str) -> None:
    if format not in SUFFIXES:
        raise unknown("format", format, SUFFIXES)
    if format == "parquet":
        parquet_module()


def _write(stem: Path, format: str, pieces: Iterable[pd.DataFrame]) -> None:
    with table_stream(stem, format) as append:
        for piece in pieces:
            append(piece)


def _write_vectors(
    results: Results, stem: Path, format: str, values: Values, pflacco_names: bool = False
) -> Gaps:
    gaps = Gaps()
    rows = (
        results.inventory["finished"].sum() / len(results.features)
        if values == "replicates"
        else len(results.samples)
    )
    with (
        Progress(f"Writing {stem.name}", rows, enabled=results.progress) as shown,
        table_stream(stem, format) as append,
    ):
        for piece in table_pieces(results, values, pflacco_names):
            append(gaps.count(piece))
            shown.advance(len(piece))
    return gaps


def _write_cells(
    results: Results, store: StoredStudy, folder: Path, format: str, parts: Collection[str]
) -> None:
    """The points and resampled rows of each dim and n."""
    resamples = store.recipe.resamples
    samples = results.samples.assign(count=results.inventory.groupby("sample")["finished"].max())
    samples["designs"] = 1 if resamples else samples["count"]
    if "samples" in parts:
        total = (samples["designs"] * samples["dim"] * samples["n"]).sum()
        with Progress("Writing samples", total, enabled=results.progress) as shown:
            for (dim, n), cell in samples.groupby(["dim", "n"]):
                _write_points(store, cell, folder / f"dim{dim}_n{n}", format, shown)
    if "resamples" in parts and resamples:
        counts = samples.groupby(["dim", "n"])["count"].max()
        total = sum(dim * n * count for (dim, n), count in counts.items())
        with Progress("Writing resamples", total, enabled=results.progress) as shown:
            for (dim, n), count in counts.items():
                _write(
                    folder / f"dim{dim}_n{n}" / "resamples", format, _resamples(store, dim, n, count, shown)
                )


def _write_points(store: StoredStudy, cell: pd.DataFrame, folder: Path, format: str, shown: Progress) -> None:
    """Problems with the same bounds or variables have the same X, which is written once, as that of a box."""
    dim, n = int(cell["dim"].iloc[0]), int(cell["n"].iloc[0])
    variables, rows = [f"x{axis}" for axis in range(1, dim + 1)], np.arange(dim * n)
    boxes: dict[tuple[bytes, Space | None], int] = {}
    written, streams = set(), dict[str, Any]()
    with ExitStack() as stack:

        def append(name: str, piece: pd.DataFrame) -> None:
            if name not in streams:
                streams[name] = stack.enter_context(table_stream(folder / name, format))
            streams[name](piece)

        for function, instance, designs in cell[[*PROBLEM, "designs"]].itertuples(index=False):
            bounds, space = store.bounds(function, instance, dim, n), store.recipe.space(function, dim)
            is_new = (bounds.tobytes(), space) not in boxes
            box = boxes.setdefault((bounds.tobytes(), space), len(boxes))
            if is_new:
                listed = pd.DataFrame({"box": box, "variable": variables})
                append("bounds", listed.assign(low=bounds[:, 0], high=bounds[:, 1]))
                if space is not None:
                    declarations = list(map(json.dumps, space.plain().values()))
                    append("variables", listed.assign(name=space.names, declaration=declarations))
            for design in range(designs):
                x, outputs = store.sample(function, instance, dim, n, design)
                keys = pd.DataFrame({"box": box, "design": design, "row": rows})
                if (box, design) not in written:
                    written.add((box, design))
                    append("x", keys.join(pd.DataFrame(x, columns=variables)))
                    if space is not None:
                        append(f"points_box{box}", keys.join(_named_points(space, x), rsuffix="_variable"))
                keys = pd.DataFrame({"function": function, "instance": instance, **keys})
                append("y", keys.assign(y=outputs[:, 0]))
                for piece in _output_pieces(store.recipe.outputs(function, dim), outputs):
                    append("outputs", keys.assign(**piece))
                shown.advance(len(rows))


def _named_points(space: Space, x: np.ndarray) -> pd.DataFrame:
    """Labels become text where numbers and words stand side by side, since a Parquet column has one type."""
    table = space.table(x)
    for name, column in table.select_dtypes("category").items():
        if column.cat.categories.dtype == object:
            table[name] = column.astype("string")
    return table


def _output_pieces(outputs: Outputs, values: np.ndarray) -> Iterator[dict[str, Any]]:
    """None for a problem that gives y alone."""
    kinds = {
        "objective": outputs.objectives,
        "inequality": outputs.inequalities,
        "equality": outputs.equalities,
    }
    for kind, names in kinds.items() if outputs.width > 1 else ():
        for name in names:
            yield {"output": name, "kind": kind, "value": values[:, outputs.names.index(name)]}


def _resamples(store: StoredStudy, dim: int, n: int, count: int, shown: Progress) -> Iterator[pd.DataFrame]:
    recipe = store.recipe
    for replicate in range(count):
        counts = replicate_counts(recipe.scheme, dim * n, dim, recipe.seed, replicate, recipe.fraction)
        rows = np.flatnonzero(counts)
        yield pd.DataFrame({"replicate": replicate, "row": rows, "count": counts[rows]})
        shown.advance(dim * n)
