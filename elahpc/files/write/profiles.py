"""Profiles as text: a table to read, CSV and JSON, and the account of how each sample was read."""

import json
from collections.abc import Iterator, Sequence
from typing import IO, Any

import numpy as np
import pandas as pd

from elahpc import __version__
from elahpc.files.profile_batch import Entry
from elahpc.files.write.csv_text import write_csv
from elahpc.profiling.preparation import Treatment
from elahpc.profiling.summary import Request

_CAUSES = {"penalty": "at the penalty", "merged": "merged as repeats", "thinned": "thinned out"}


def printable(text: str) -> str:
    """A file's text cannot steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def rows_in_words(record: dict[str, Any]) -> str:
    names = record["x"] if len(record["x"]) <= 30 else [*record["x"][:20], "...", *record["x"][-5:]]
    left_out = {_CAUSES.get(cause, cause): count for cause, count in record["left_out"].items()}
    if failed := left_out.pop("failed", 0):
        causes = record["failures"] | {"a variable is missing": failed - sum(record["failures"].values())}
        kinds = [f"{cause}: {count:,}" for cause, count in causes.items() if count]
        left_out = {f"failed ({', '.join(kinds[:6] + ['...'] * (len(kinds) > 6))})": failed} | left_out
    dropped = f" Left out: {'; '.join(f'{count:,} {cause}' for cause, count in left_out.items())}."
    return (
        f"{record['rows']:,} rows. The result is {record['y']}, and the variables are {', '.join(names)}."
        + dropped * bool(left_out)
    )


def _bounds_in_words(record: dict[str, Any]) -> str:
    pairs = [f"{low:g}:{high:g}" for low, high in record["bounds"].values()]
    return pairs[0] if len(set(pairs)) == 1 else " ".join(map("=".join, zip(record["x"], pairs, strict=True)))


def settings_in_words(record: dict[str, Any], treatment: Treatment) -> str:
    return (
        ("Higher y is better, so features are of -y. " if treatment.maximize else "Lower y is better. ")
        + f"X is {'raw' if treatment.scale_x == 'none' else 'scaled to [0, 1]'}, and y is "
        + ("raw. " if treatment.scale_y == "none" else "scaled to [0, 1] but for entropy and ξ. ")
        + f"Bounds: {'the range of X' if treatment.bounds is None else _bounds_in_words(record)}."
    )


def joined_table(entries: Sequence[Entry], treatment: Treatment, many: bool) -> pd.DataFrame:
    """One row for each sample and feature, with a column for each setting that is not the default."""
    changed = {key: value for key, value in vars(treatment).items() if value != getattr(Treatment(), key)}
    tables = []
    for entry in (entry for entry in entries if not entry.error):
        bounds = {"bounds": _bounds_in_words(entry.record)} if "bounds" in changed else {}
        tables.append(entry.table.reset_index().assign(**changed | bounds))
        if many:
            tables[-1].insert(0, "sample", entry.name)
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def write_as_csv(entries: Sequence[Entry], request: Request, many: bool, target: IO[str]) -> None:
    if len(table := joined_table(entries, request.treatment, many)):
        needed = [f"{rows:.0f}".replace("nan", "") for rows in table["rows_needed"]]
        write_csv(table.assign(rows_needed=needed), target)


def _plain(value: Any) -> Any:
    """JSON has neither NaN nor infinity; the feature's note says why a number is null."""
    return None if value is pd.NA or (isinstance(value, float) and not np.isfinite(value)) else value


def write_as_json(entries: Sequence[Entry], request: Request, many: bool, target: IO[str]) -> None:
    features = [
        {key: _plain(value) for key, value in line.items()}
        for line in joined_table(entries, Treatment(), many).to_dict("records")
    ]
    samples = []
    for entry in entries:
        samples.append({"sample": entry.name, "error": entry.error or None, **entry.record})
        if near := entry.resemblance:
            samples[-1] |= {"resembles": near.verdict, "nearest": near.table.to_dict("records")}
    document = {"elahpc": __version__, "seed": request.seed, "features": features, "samples": samples}
    json.dump(document, target, indent=1, allow_nan=False)
    target.write("\n")


def _digits(value: float, error: float) -> str:
    """A number to the second digit of its standard error, with three to six digits in all."""
    if np.isnan(value):
        return "-"
    known = np.isfinite(value) and value != 0 and error > 0
    digits = (
        int(np.clip(np.floor(np.log10(abs(value))) - np.floor(np.log10(error)) + 2, 3, 6)) if known else 4
    )
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e7 else f"{value:z#.{digits}g}".rstrip(".")


def _two_digits(error: float) -> str:
    return f"{float(f'{error:.2g}'):,.0f}" if 10 <= error < 1e7 else f"{error:#.2g}".replace("nan", "-")


def _forecast(line: Any) -> str:
    if np.isnan(line.rows_needed):
        return "-"
    return (
        "yes" if line.settled else "no" if np.isinf(line.rows_needed) else f"at {line.rows_needed:,.0f} rows"
    )


def readable_table(table: pd.DataFrame, error_bars: bool) -> pd.DataFrame:
    """A joined table with its numbers as short text."""
    lines = list(table.itertuples())
    columns = {name: list(table[name]) for name in ("sample", "feature") if name in table}
    columns["value"] = [_digits(line.value, line.standard_error) for line in lines]
    if error_bars:
        columns["std error"] = [_two_digits(line.standard_error) for line in lines]
        for end in ("low", "high"):
            columns[f"95% {end}"] = [_digits(getattr(line, end), line.standard_error) for line in lines]
        columns["settled"] = list(map(_forecast, lines))
    return pd.DataFrame(columns | {"note": list(table["note"])})


def _aligned(table: pd.DataFrame) -> Iterator[str]:
    columns = []
    for name, cells in table.items():
        texts = [printable(text) for text in (name, *cells)]
        pad = str.ljust if name in ("sample", "feature", "settled", "note") else str.rjust
        width = max(map(len, texts))
        columns.append([pad(text, width) for text in texts])
    return ("  ".join(cells).rstrip() for cells in zip(*columns, strict=True))


def write_as_table(entries: Sequence[Entry], request: Request, many: bool, target: IO[str]) -> None:
    if len(table := joined_table(entries, Treatment(), many)):
        print(*_aligned(readable_table(table, request.resamples > 0)), sep="\n", file=target, flush=True)


WRITERS = {"table": write_as_table, "csv": write_as_csv, "json": write_as_json}
