from pathlib import Path
from typing import Annotated, Any

import typer

from elahpc.cli import results_options as shared
from elahpc.cli import study_options as options
from elahpc.errors import InputError


def _for_table(flag: str, text: str) -> Any:
    return typer.Option(flag, help=text, rich_help_panel="One table for machine learning")


def command(
    store: Annotated[Path, typer.Argument(metavar="STORE", show_default=False)],
    out: shared.Out,
    format: Annotated[str, typer.Option(help="csv (compressed) or parquet.")] = "csv",
    parts: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="Some of samples, resamples, features, replicates, summaries."),
    ] = None,
    features: shared.Features = None,
    functions: options.Functions = None,
    instances: options.Instances = None,
    dims: options.Dims = None,
    n: options.Sizes = None,
    replicates: shared.FirstReplicates = None,
    table: Annotated[bool, _for_table("--table", "Write only a table with a row for each vector.")] = False,
    median: Annotated[
        bool, _for_table("--median", "A row for each sample: the median over replicates.")
    ] = False,
    estimates: Annotated[bool, _for_table("--estimates", "A row for each sample: its own features.")] = False,
    pflacco_names: Annotated[bool, _for_table("--pflacco-names", "Use pflacco's column names.")] = False,
) -> None:
    """Write a store as plain tables: X, y, resampled rows, features, replicates and summaries."""
    if not table and (median or estimates or pflacco_names):
        raise InputError("--median, --estimates and --pflacco-names go with --table")
    if (table and parts) or (median and estimates):
        raise InputError(f"give only one of {'--table and --parts' if parts else '--median and --estimates'}")

    if store.is_file():
        raise InputError(f"{store} is a file; export takes a store, the folder that `elahpc run` wrote")

    from elahpc.files.write.archive import PARTS, export_archive, export_table

    results = shared.open_selection(
        [store], replicates, features=features, functions=functions, instances=instances, dims=dims, n=n
    )
    if table:
        values: Any = "median" if median else "estimates" if estimates else "replicates"
        export_table(results, out, values=values, pflacco_names=pflacco_names, format=format)
    else:
        export_archive(
            results, out, parts=[str(part) for part in options.items(parts) or PARTS], format=format
        )
    print(f"Written. {out / 'README.md'} lists the files.")
