"""What `elahpc features` prints and writes: for one sample, for many, and for windows along runs."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from elahpc.cli.sample_account import account, give_account, naming, say
from elahpc.errors import InputError
from elahpc.files.profile_batch import Batch, Named, SampleResult, result_of
from elahpc.files.write import profiles as output
from elahpc.files.write.output_folder import output_folder
from elahpc.files.write.windows import write_windows

_NAMED_SAMPLES = 3


def _give_accounts(results: Sequence[SampleResult], batch: Batch) -> None:
    """Each line once, with the samples that it holds for."""
    good, said = [result for result in results if not result.error], dict[tuple[str, str], list[str]]()
    for result in good:
        for line in account(result, batch):
            said.setdefault(line, []).append(result.name)
    for (lead, text), names in sorted(said.items(), key=lambda item: item[0][0]):
        more = f" and {len(names) - _NAMED_SAMPLES:,} more" * (len(names) > _NAMED_SAMPLES)
        who = "Each sample" if len(names) == len(good) > 1 else "; ".join(names[:_NAMED_SAMPLES]) + more
        say(f"{lead}{who}: {text}")
    for result in results:
        if result.error:
            say(f"error: {result.name}: {result.error}")


def _refuse_failures(results: Sequence[SampleResult]) -> None:
    if failed := sum(bool(result.error) for result in results):
        raise InputError(f"{failed:,} of {len(results):,} samples gave no features")


def one_sample(named: Named, batch: Batch, format: str, report: Path | None) -> None:
    name = named[0]
    with output_folder(report, "features") if report else nullcontext() as folder:
        with naming(named) as sample:
            profile = batch.profile(sample, progress=True)
        result = result_of(name, sample, profile, None)
        give_account(result, batch)
        if format != "json":  # before the benchmarks are evaluated
            output.WRITERS[format]([result], batch.request, False, sys.stdout)
        if batch.nearest:
            result = replace(result, resemblance=(near := profile.resemblance()))
            print(f"\n{near.verdict}", file=sys.stdout if format == "table" else sys.stderr)
        if format == "json":
            output.WRITERS[format]([result], batch.request, False, sys.stdout)
        if folder:
            from elahpc.profiling.answers.explanation import Explanation
            from elahpc.report.sample_page import write_sample_page

            try:
                answers: Explanation | str = batch.explained(name, sample)[1]
            except InputError as error:  # past the limits of the answers, which the features do not have
                answers = str(error)
            write_sample_page(folder, result, profile, answers)
    if report:
        say(f"Written: {report / 'index.html'}")


def many_samples(results: Sequence[SampleResult], batch: Batch, format: str) -> None:
    output.WRITERS[format](results, batch.request, True, sys.stdout)
    _give_accounts(results, batch)
    _refuse_failures(results)


def windows(
    results: Sequence[SampleResult], batch: Batch, format: str, report: Path | None, many: bool
) -> None:
    if not many and results[0].error:
        raise InputError(output.printable(f"{results[0].name}: {results[0].error}"))
    write_windows(results, format, batch.request.seed, many, sys.stdout)
    if many:
        _give_accounts(results, batch)
    else:
        give_account(results[0], batch)
    if report and (good := [result for result in results if not result.error]):
        from elahpc.report.window_page import write_window_page

        with output_folder(report, "features") as folder:
            write_window_page(folder, good)
        say(f"Written: {report / 'index.html'}")
    elif format == "table":
        say("--report DIR plots them.")
    _refuse_failures(results)
