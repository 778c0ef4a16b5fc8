import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from elahpc.cli.bounds_option import any_bounds
from elahpc.cli.study_options import Workers
from elahpc.cli.variable_option import FORMS, declared_variables
from elahpc.errors import InputError, unknown


def _reading(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel="Reading the file")


def _kind(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel="The kind of problem")


def _first(flag: str, metavar: str | None, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel="What is done to the sample first")


def command(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="Tables, arrays or optimisers' logs; a folder; or -."),
    ],
    y: Annotated[
        list[str] | None, _reading("--y", "COLUMNS", "The result. Several give a sample each.")
    ] = None,
    x: Annotated[list[str] | None, _reading("--x", "COLUMNS", "The variables: names, numbers or x*.")] = None,
    by: Annotated[
        list[str] | None, _reading("--by", "COLUMNS", "One sample for each value of these.")
    ] = None,
    sheet: Annotated[str | None, _reading("--sheet", "NAME", "The Excel sheet.")] = None,
    decimal: Annotated[
        str | None, _reading("--decimal", "MARK", "'.' or ',', if the file leaves doubt.")
    ] = None,
    log: Annotated[list[str] | None, _kind("--log", "COLUMNS", "Variables on a log scale.")] = None,
    integer: Annotated[
        list[str] | None, _kind("--integer", "COLUMNS", "Variables that are whole numbers.")
    ] = None,
    categorical: Annotated[
        list[str] | None, _kind("--categorical", "COLUMNS", "Variables that are labels.")
    ] = None,
    var: Annotated[list[str] | None, _kind("--var", "NAME=...", f"A variable in full: {FORMS}.")] = None,
    constraint: Annotated[
        list[str] | None,
        _kind(
            "--constraint",
            "RULE",
            "As 'stress<=300', 'h==0' or 'ok==yes'. Columns alone, as 'g*', must be at most 0.",
        ),
    ] = None,
    tolerance: Annotated[float, _kind("--tolerance", "GAP", "Within which an equality holds.")] = 1e-4,
    objectives: Annotated[
        list[str] | None, _kind("--objectives", "COLUMNS", "Several objectives of one problem.")
    ] = None,
    maximize: Annotated[bool, _first("--maximize", None, "Higher y is better, in every objective.")] = False,
    maximize_only: Annotated[
        list[str] | None, _first("--maximize-only", "NAMES", "The objectives in which higher is better.")
    ] = None,
    bounds: Annotated[
        list[str] | None, _first("--bounds", "[NAME=]LOW:HIGH", "By default the range of X.")
    ] = None,
    scale_x: Annotated[str, _first("--scale-x", "none|minmax", "Map the bounds to 0 and 1.")] = "none",
    scale_y: Annotated[str, _first("--scale-y", "none|minmax", "Map y's range to 0 and 1.")] = "none",
    penalty: Annotated[float | None, _first("--penalty", "Y", "Leave out rows at this y or beyond.")] = None,
    merge_repeats: Annotated[bool, _first("--merge-repeats", None, "Average y at repeated points.")] = False,
    thin: Annotated[
        bool, _first("--thin", None, "Keep a spread-out subset of an optimiser's trace.")
    ] = False,
    features: Annotated[
        str | None,
        typer.Option(
            metavar="LIST",
            help="Sets, families, names or module:function; each may end in @violation, @rank or @OBJECTIVE.",
            show_default="munoz2021, and mo, con and mixed where they apply",
        ),
    ] = None,
    window: Annotated[
        int | None, typer.Option(metavar="ROWS", help="Take a run in successive windows, without error bars.")
    ] = None,
    format: Annotated[str, typer.Option(metavar="table|csv|json", help="Of standard output.")] = "table",
    report: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write a page with pictures.")
    ] = None,
    resamples: Annotated[
        int, typer.Option(metavar="N", help="Half samples behind the error bars; 0 switches them off.")
    ] = 200,
    nearest: Annotated[
        bool | None, typer.Option(help="Find the nearest benchmarks. By default only for a single sample.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="For the half samples and random features.")] = 1,
    workers: Workers = None,
) -> None:
    """The features of your own samples, with error bars, the rows they need and the nearest benchmarks."""
    from elahpc.cli import features_output as output
    from elahpc.features.one_sample import DEFAULT_FEATURES
    from elahpc.features.requests import select_features, without_target
    from elahpc.files.profile_batch import Batch, named_samples, pool_size
    from elahpc.files.read.samples import Reading
    from elahpc.files.read.sources import sources_in
    from elahpc.files.read.tables import STANDARD_INPUT
    from elahpc.files.write.profiles import WRITERS
    from elahpc.profiling.preparation import Treatment
    from elahpc.profiling.summary import Request

    if format not in WRITERS:
        raise unknown("format", format, WRITERS)
    if workers is not None and workers < 1:
        raise InputError(f"--workers must be at least 1, not {workers}")
    if window is not None and (window < 2 or thin or nearest):
        raise InputError("--window needs at least 2 rows, and goes with neither --thin nor --nearest")
    if maximize and maximize_only:
        raise InputError("--maximize holds for every objective; give it or --maximize-only")
    box = any_bounds(bounds, "--bounds") if bounds else None
    higher = _items(",".join(maximize_only or ())) or maximize
    treatment = Treatment(higher, box, scale_x, scale_y, penalty, merge_repeats, thin)
    request = Request(DEFAULT_FEATURES if features is None else _items(features), treatment, resamples, seed)
    if features is not None:
        with redirect_stdout(sys.stderr):  # a wrong name is one error, not one for each file
            select_features(map(without_target, _items(features)), available=("objectives", "constraints"))
    marks = (("log", log), ("integer", integer))
    declared = [(columns, {key: True}) for key, marked in marks for columns in marked or ()]
    reading = Reading(
        *(y or (), x or (), by or (), sheet, decimal),
        *(objectives or (), constraint or (), categorical or ()),
        [*declared, *declared_variables(var or []).items()],
        tolerance,
    )
    sources = sources_in(files)

    # Workers read the files themselves if there are more files than workers.
    plenty, tasks = len(sources) > pool_size(workers), list[Any]()
    for source in sources:
        here = not plenty or source == STANDARD_INPUT
        tasks += named_samples(source, reading, len(sources) == 1) if here else [source]
    single = len(tasks) == 1 and (sources == files or report is not None) and not by
    batch = Batch(reading, request, _as_flag, single if nearest is None else nearest, window)
    if window:
        results = batch.results(tasks[0]) if single else list(batch.run(tasks, workers))
        output.windows(results, batch, format, report, many=not single)
    elif single:
        output.one_sample(tasks[0], batch, format, report)
    elif report:
        raise InputError("--report draws one sample; name one file and one --y, without --by")
    else:
        output.many_samples(list(batch.run(tasks, workers)), batch, format)


def _items(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.split(","))))


def _as_flag(option: str, value: object) -> str:
    return f"--{option.replace('_', '-')}" + ("" if value is True else f" {value}")
