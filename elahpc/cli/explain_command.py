import sys
from contextlib import nullcontext
from dataclasses import replace
from typing import Annotated

import typer

from elahpc.cli.sample_options import (
    ONE_REPORT,
    Files,
    Format,
    Report,
    SampleOptions,
    as_flag,
    with_sample_options,
)
from elahpc.errors import InputError, unknown


@with_sample_options
def command(
    files: Files,
    options: SampleOptions,
    format: Format = "table",
    report: Report = None,
    seed: Annotated[int, typer.Option(metavar="N", help="For the folds that check the models.")] = 1,
) -> None:
    """What your problem is like, in words, and which variables matter."""
    from elahpc.cli.sample_account import give_account, naming, say
    from elahpc.features.catalogue import unitless_features
    from elahpc.files.profile_batch import Batch, result_of, samples_in
    from elahpc.files.read.sources import sources_in
    from elahpc.files.write.answers import WRITERS, Explained
    from elahpc.files.write.output_folder import output_folder
    from elahpc.profiling.summary import Request

    if format not in WRITERS:
        raise unknown("format", format, WRITERS)
    batch = Batch(
        options.reading(), Request(treatment=options.treatment("minmax"), seed=seed), as_flag, False
    )
    samples, done = samples_in(sources_in(files), batch.reading), list[Explained]()
    if report and len(samples) > 1:
        raise InputError(ONE_REPORT)
    with output_folder(report, "explain") if report else nullcontext() as folder:
        for named in samples:
            try:
                with naming(named) as sample:
                    result, found = batch.explained(named[0], sample)
            except InputError as error:
                if len(samples) == 1:
                    raise
                say(f"error: {error}")
                continue
            give_account(result, batch, scaling=False)
            done.append(Explained(result, found.answers, found.shares, found.advice))
        WRITERS[format](done, len(samples) > 1, sys.stdout)
        if folder:
            from elahpc.report.sample_page import write_sample_page

            given = found.prepared.given
            features = unitless_features(bool(given.objectives), bool(given.constraints))
            profile = replace(batch, request=replace(batch.request, features=features)).profile(
                sample, progress=True
            )
            write_sample_page(folder, result_of(result.name, sample, profile, None), profile, found)
    if report:
        say(f"Written: {report / 'index.html'}")
    if len(done) < len(samples):
        raise InputError(f"{len(samples) - len(done):,} of {len(samples):,} samples gave no answers")
