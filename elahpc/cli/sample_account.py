"""What the commands for samples say on standard error: how each was read, and what is wrong with it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from elahpc.errors import InputError
from elahpc.files.profile_batch import Batch, Named, SampleResult
from elahpc.files.read.samples import FileSample
from elahpc.files.write.profiles import printable, rows_in_words, settings_in_words


def say(text: str) -> None:
    print(printable(text), file=sys.stderr)


def account(result: SampleResult, batch: Batch, scaling: bool = True) -> list[tuple[str, str]]:
    """How a sample was read and treated, and its warnings: each a lead and a text."""
    record = result.record
    texts = [rows_in_words(record), " ".join(record["remarks"])]
    texts.append(settings_in_words(record, batch.request.treatment, scaling))
    texts += [result.resemblance.verdict] if result.resemblance else []
    return [("", text) for text in texts] + [("warning: ", text) for text in record["warnings"]]


def give_account(result: SampleResult, batch: Batch, scaling: bool = True) -> None:
    for number, (lead, text) in enumerate(account(result, batch, scaling)):
        say(f"{lead if number else f'{result.name}: '}{text}")


@contextmanager
def naming(named: Named) -> Iterator[FileSample]:
    """Yields the sample. An error in reading it, or within the block, gets its name."""
    name, sample = named
    try:
        if isinstance(sample, InputError):
            raise sample
        yield sample
    except InputError as error:
        raise InputError(printable(f"{name}: {error}")) from None
