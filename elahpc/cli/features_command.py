import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from elahpc.cli.bounds_option import any_bounds
from elahpc.cli.study_options import Workers
from elahpc.errors import InputError, unknown

if TYPE_CHECKING:
    from elahpc.files.profile_batch import Batch, Named, SampleResult

_NAMED_SAMPLES = 3


def _reading(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel="Reading the file")


def _first(flag: str, metavar: str | None, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel="What is done to the sample first")


def command(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="CSV, TSV, Excel, Parquet or NumPy files, a folder, or -."),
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
    maximize: Annotated[bool, _first("--maximize", None, "Higher y is better.")] = False,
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
        str, typer.Option(metavar="LIST", help="Sets, families, names or module:function.")
    ] = "munoz2021",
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
    from elahpc.features.requests import select_features
    from elahpc.files.profile_batch import Batch, named_samples, pool_size, sources_in
    from elahpc.files.read.samples import Reading
    from elahpc.files.read.tables import STANDARD_INPUT
    from elahpc.files.write.profiles import WRITERS
    from elahpc.profiling.preparation import Treatment
    from elahpc.profiling.summary import Request

    if format not in WRITERS:
        raise unknown("format", format, WRITERS)
    if workers is not None and workers < 1:
        raise InputError(f"--workers must be at least 1, not {workers}")
    box = any_bounds(bounds, "--bounds") if bounds else None
    treatment = Treatment(maximize, box, scale_x, scale_y, penalty, merge_repeats, thin)
    request = Request(tuple(filter(None, map(str.strip, features.split(",")))), treatment, resamples, seed)
    with redirect_stdout(sys.stderr):
        select_features(request.features)  # a wrong name is one error, not one for each file
    reading, sources = Reading(y or (), x or (), by or (), sheet, decimal), sources_in(files)

    # Workers read the files themselves if there are more files than workers.
    plenty, tasks = len(sources) > pool_size(workers), list[Any]()
    for source in sources:
        here = not plenty or source == STANDARD_INPUT
        tasks += named_samples(source, reading, len(sources) == 1) if here else [source]
    single = len(tasks) == 1 and sources == files and not by
    batch = Batch(reading, request, _as_flag, single if nearest is None else nearest)
    if single:
        _one_sample(tasks[0], batch, format, report)
    elif report:
        raise InputError("--report draws one sample; name one file and one --y, without --by")
    else:
        _many_samples(list(batch.run(tasks, workers)), batch, format)


def _as_flag(option: str, value: object) -> str:
    return f"--{option.replace('_', '-')}" + ("" if value is True else f" {value}")


def _say(text: str) -> None:
    from elahpc.files.write.profiles import printable

    print(printable(text), file=sys.stderr)


def _one_sample(named: "Named", batch: "Batch", format: str, report: Path | None) -> None:
    from contextlib import nullcontext
    from dataclasses import replace

    from elahpc.files.profile_batch import examine_sample, result_of
    from elahpc.files.write import profiles as output
    from elahpc.files.write.output_folder import output_folder

    name, sample = named
    with output_folder(report, "features") if report else nullcontext() as folder:
        try:
            if isinstance(sample, InputError):
                raise sample
            profile = examine_sample(sample, batch.request, batch.spell, progress=True)
        except InputError as error:
            raise InputError(output.printable(f"{name}: {error}")) from None
        result = result_of(name, sample, profile, None)
        _say(f"{name}: {output.rows_in_words(result.record)}")
        _say(" ".join(sample.remarks))
        _say(output.settings_in_words(result.record, batch.request.treatment))
        for warning in result.record["warnings"]:
            _say(f"warning: {warning}")
        if format != "json":  # before the benchmarks are evaluated
            output.WRITERS[format]([result], batch.request, False, sys.stdout)
        if batch.nearest:
            result = replace(result, resemblance=(near := profile.resemblance()))
            print(f"\n{near.verdict}", file=sys.stdout if format == "table" else sys.stderr)
        if format == "json":
            output.WRITERS[format]([result], batch.request, False, sys.stdout)
        if folder:
            from elahpc.report.sample_page import write_sample_page

            write_sample_page(folder, result, profile)
    if report:
        _say(f"Written: {report / 'index.html'}")


def _many_samples(results: Sequence["SampleResult"], batch: "Batch", format: str) -> None:
    from elahpc.files.write import profiles as output

    output.WRITERS[format](results, batch.request, True, sys.stdout)
    good, said = [result for result in results if not result.error], dict[tuple[str, str], list[str]]()
    for result in good:
        record = result.record
        lines = [("", output.rows_in_words(record)), ("", " ".join(record["remarks"]))]
        lines.append(("", output.settings_in_words(record, batch.request.treatment)))
        lines += [("", result.resemblance.verdict)] if result.resemblance else []
        for line in (*lines, *(("warning: ", warning) for warning in record["warnings"])):
            said.setdefault(line, []).append(result.name)
    for (lead, text), names in sorted(said.items(), key=lambda item: item[0][0]):
        more = f" and {len(names) - _NAMED_SAMPLES:,} more" * (len(names) > _NAMED_SAMPLES)
        who = "Each sample" if len(names) == len(good) > 1 else "; ".join(names[:_NAMED_SAMPLES]) + more
        _say(f"{lead}{who}: {text}")
    for result in results:
        if result.error:
            _say(f"error: {result.name}: {result.error}")
    if len(good) < len(results):
        raise InputError(f"{len(results) - len(good):,} of {len(results):,} samples gave no features")
