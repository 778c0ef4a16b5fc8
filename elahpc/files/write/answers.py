"""Answers in words as text to read, CSV and JSON."""

import shutil
import textwrap
from collections.abc import Iterator, Sequence
from typing import IO, NamedTuple

import pandas as pd

from elahpc.files.profile_batch import SampleResult
from elahpc.files.write.csv_text import write_csv
from elahpc.files.write.profiles import aligned, plain_records, printable, write_document
from elahpc.profiling.answers.advice import LEAD
from elahpc.profiling.answers.sensitivity import COLUMNS, joined_shares, shares_in_words

_WIDEST = 110


class Explained(NamedTuple):
    """What is printed of an explanation, without its rows and models."""

    result: SampleResult
    answers: pd.DataFrame
    shares: dict[str, pd.DataFrame]
    advice: list[str]


def readable_shares(shares: pd.DataFrame) -> pd.DataFrame:
    """The most important first."""
    ordered = shares.dropna(subset="total").round(3).sort_values("total", ascending=False, kind="stable")
    return ordered[COLUMNS].map("{:.1%}".format).reset_index()


def _wrapped(lead: str, text: str) -> str:
    width = max(min(shutil.get_terminal_size((_WIDEST, 0)).columns, _WIDEST), len(lead) + 30)
    indents = {"initial_indent": printable(lead), "subsequent_indent": " " * len(lead)}
    return textwrap.fill(printable(text), width, break_on_hyphens=False, **indents)  # type: ignore[arg-type]


def _lines(found: Explained) -> Iterator[str]:
    width = max(map(len, found.answers.index))
    for question, (answer, evidence) in found.answers.iterrows():
        yield _wrapped(f"{question:<{width}}  {answer:<7}  ", evidence)
    for name, shares in found.shares.items():
        yield ""
        yield _wrapped("", f"For {name}: " * (len(found.shares) > 1) + shares_in_words(shares))
        if len(table := readable_shares(shares)):
            yield from aligned(table)
    if found.advice:
        yield f"\n{LEAD}:"
        yield from (_wrapped("- ", rule) for rule in found.advice)


def write_as_text(explained: Sequence[Explained], many: bool, target: IO[str]) -> None:
    for found in explained:
        heading = [f"\n== {printable(found.result.name)} =="] * many
        print(*heading, *_lines(found), sep="\n", file=target, flush=True)


def write_as_csv(explained: Sequence[Explained], many: bool, target: IO[str]) -> None:
    """The answers alone."""
    if explained:
        names = [found.result.name for found in explained]
        table = pd.concat([found.answers for found in explained], keys=names, names=["sample"]).reset_index()
        write_csv(table if many else table.drop(columns="sample"), target)


def write_as_json(explained: Sequence[Explained], many: bool, target: IO[str]) -> None:
    samples = []
    for result, answers, shares, advice in explained:
        found = {
            "answers": plain_records(answers.reset_index()),
            "importance": plain_records(joined_shares(shares).reset_index()),
        }
        samples.append({"sample": result.name, **found, "rules_of_thumb": advice, **result.record})
    write_document({"samples": samples}, target)


WRITERS = {"table": write_as_text, "csv": write_as_csv, "json": write_as_json}
