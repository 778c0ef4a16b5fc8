import sys
from contextlib import redirect_stdout
from typing import Annotated, Any

import typer

from elahpc.cli.sample_options import (
    ONE_REPORT,
    Files,
    Format,
    Report,
    SampleOptions,
    as_flag,
    comma_list,
    done_first,
    with_sample_options,
)
from elahpc.cli.study_options import Workers
from elahpc.errors import InputError, unknown


@with_sample_options
def command(
    files: Files,
    options: SampleOptions,
    scale_x: Annotated[str, done_first("--scale-x", "none|minmax", "Map the bounds to 0 and 1.")] = "none",
    scale_y: Annotated[str, done_first("--scale-y", "none|minmax", "Map y's range to 0 and 1.")] = "none",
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
    format: Format = "table",
    report: Report = None,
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
    from elahpc.files.read.sources import sources_in
    from elahpc.files.read.tables import STANDARD_INPUT
    from elahpc.files.write.profiles import WRITERS
    from elahpc.profiling.summary import Request

    if format not in WRITERS:
        raise unknown("format", format, WRITERS)
    if workers is not None and workers < 1:
        raise InputError(f"--workers must be at least 1, not {workers}")
    if window is not None and (window < 2 or options.thin or nearest):
        raise InputError("--window needs at least 2 rows, and goes with neither --thin nor --nearest")
    treatment = options.treatment(scale_x, scale_y)
    request = Request(
        DEFAULT_FEATURES if features is None else comma_list(features), treatment, resamples, seed
    )
    if features is not None:
        with redirect_stdout(sys.stderr):  # a wrong name is one error, not one for each file
            select_features(
                map(without_target, comma_list(features)), available=("objectives", "constraints")
            )
    reading = options.reading()
    sources = sources_in(files)

    # Workers read the files themselves if there are more files than workers.
    plenty, tasks = len(sources) > pool_size(workers), list[Any]()
    for source in sources:
        here = not plenty or source == STANDARD_INPUT
        tasks += named_samples(source, reading, len(sources) == 1) if here else [source]
    single = len(tasks) == 1 and (sources == files or report is not None) and not options.by
    batch = Batch(reading, request, as_flag, single if nearest is None else nearest, window)
    if window:
        results = batch.results(tasks[0]) if single else list(batch.run(tasks, workers))
        output.windows(results, batch, format, report, many=not single)
    elif single:
        output.one_sample(tasks[0], batch, format, report)
    elif report:
        raise InputError(ONE_REPORT)
    else:
        output.many_samples(list(batch.run(tasks, workers)), batch, format)
