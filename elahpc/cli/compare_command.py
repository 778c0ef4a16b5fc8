import sys
from contextlib import redirect_stdout
from typing import Annotated

import typer

from elahpc.cli.sample_options import Format, SampleOptions, as_flag, comma_list, with_sample_options
from elahpc.errors import InputError, unknown


@with_sample_options
def command(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE FILE", help="Two samples. One file may hold both: see --y and --by."),
    ],
    options: SampleOptions,
    features: Annotated[
        str | None,
        typer.Option(
            metavar="LIST",
            help="As for `features`.",
            show_default="unitless, and mo and con where they apply",
        ),
    ] = None,
    format: Format = "table",
    resamples: Annotated[int, typer.Option(metavar="N", help="Half samples behind the error bars.")] = 200,
    seed: Annotated[
        int, typer.Option(metavar="N", help="For the half samples, and the parts of the larger.")
    ] = 1,
) -> None:
    """Which features of two samples differ by more than their noise."""
    from elahpc.cli.sample_account import give_account, naming, say
    from elahpc.files.profile_batch import Batch, SampleResult, reading_record, samples_in
    from elahpc.files.read.sources import sources_in
    from elahpc.files.write.comparisons import WRITERS
    from elahpc.profiling.comparison import compared
    from elahpc.profiling.summary import Request

    if format not in WRITERS:
        raise unknown("format", format, WRITERS)
    request = Request(treatment=options.treatment("minmax"), resamples=resamples, seed=seed)
    batch, read, prepared = Batch(options.reading(), request, as_flag, False), [], []
    sources = [source for file in files for source in sources_in([file])]  # a file may be named twice
    samples = samples_in(sources, batch.reading)
    for named in samples[:3]:
        with naming(named) as sample:
            read.append(sample)
            prepared.append(batch.prepared(sample))
    if len(samples) != 2:
        raise InputError(f"a comparison needs two samples, but these files hold {len(samples):,}")
    with redirect_stdout(sys.stderr):  # a user's own feature may print
        found = compared(prepared, None if features is None else comma_list(features), request, as_flag)
    results = [
        SampleResult(name, record=reading_record(sample, own.record() | {"warnings": cautions}))
        for (name, _), sample, own, cautions in zip(samples, read, prepared, found.own_cautions, strict=True)
    ]
    for result in results:
        give_account(result, batch, scaling=False)
    for caution in found.cautions:
        say(f"warning: {caution}")
    WRITERS[format](found, results, sys.stdout)
