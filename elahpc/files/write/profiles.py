"""Profiles as text: a table to read, CSV and JSON, and the account of how each sample was read."""

import json
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import IO, Any

import numpy as np
import pandas as pd

from elahpc import __version__
from elahpc.files.profile_batch import SampleResult
from elahpc.files.write.csv_text import write_csv
from elahpc.profiling.feasibility import feasibility_in_words
from elahpc.profiling.preparation import Treatment
from elahpc.profiling.summary import Request

_TEXT_COLUMNS = ("sample", "feature", "variable", "settled", "differs", "note")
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
    objectives = ", ".join(record.get("objectives", ()))
    results = f"objectives are {objectives}" if objectives else f"result is {record['y']}"
    return (
        f"{record['rows']:,} rows. The {results}, and the variables are {', '.join(names)}."
        + dropped * bool(left_out)
        + (f" {feasibility_in_words(record['feasible'])}" if "feasible" in record else "")
    )


def _bounds_in_words(record: dict[str, Any]) -> str:
    labelled = [name for name, keys in record.get("variables", {}).items() if "choices" in keys]
    pairs = {
        name: f"{low:g}:{high:g}" for name, (low, high) in record["bounds"].items() if name not in labelled
    }
    if len(set(pairs.values())) == 1:
        return next(iter(pairs.values()))
    return " ".join(map("=".join, pairs.items())) or "the labels"


def _direction_in_words(record: dict[str, Any], of_features: bool) -> str:
    if "objectives" not in record:
        negated = ", so features are of -y" * of_features
        return f"Higher y is better{negated}. " if record["maximize"] else "Lower y is better. "
    higher = ", ".join(compress(record["objectives"], record["maximize"]))
    if not higher or all(record["maximize"]):
        return f"{'Higher' if higher else 'Lower'} is better in every objective. "
    return f"Higher is better in {higher}, and lower in the rest. "


def _kinds_in_words(variables: dict[str, dict[str, Any]]) -> str:
    kinds: dict[str, list[str]] = {}
    for name, keys in variables.items():
        kind = "Ordinal" if "ordered" in keys else "Categorical"
        marks = {"choices": kind, "integer": "Integer", "log": "Logarithmic"}
        marks |= dict.fromkeys(("when", "conditional"), "Conditional")
        for mark in dict.fromkeys(marks[key] for key in keys if key in marks):
            kinds.setdefault(mark, []).append(name)
    return "".join(f"{kind}: {', '.join(names)}. " for kind, names in kinds.items())


def settings_in_words(record: dict[str, Any], treatment: Treatment, scaling: bool = True) -> str:
    """Without the `scaling`, for results that depend on no unit."""
    declared = record.get("variables", {})
    is_bounded = treatment.bounds is not None or declared
    scaled = f"X is {'raw' if record['scale_x'] == 'none' else 'scaled to [0, 1]'}, and y is " + (
        "raw. " if treatment.scale_y == "none" else "scaled to [0, 1] but for entropy and ξ. "
    )
    return (
        _direction_in_words(record, scaling)
        + _kinds_in_words(declared)
        + scaled * scaling
        + f"Bounds: {_bounds_in_words(record) if is_bounded else 'the range of X'}."
    )


def joined_table(results: Sequence[SampleResult], treatment: Treatment, many: bool) -> pd.DataFrame:
    """One row for each sample and feature, with a column for each setting that is not the default."""
    changed = {key: value for key, value in vars(treatment).items() if value != getattr(Treatment(), key)}
    if isinstance(treatment.maximize, tuple):
        changed["maximize"] = " ".join(treatment.maximize)
    tables = []
    for result in (result for result in results if not result.error):
        bounds = {"bounds": _bounds_in_words(result.record)} if "bounds" in changed else {}
        tables.append(result.table.reset_index().assign(**changed | bounds))
        if many:
            tables[-1].insert(0, "sample", result.name)
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def write_as_csv(results: Sequence[SampleResult], request: Request, many: bool, target: IO[str]) -> None:
    if len(table := joined_table(results, request.treatment, many)):
        needed = [f"{rows:.0f}".replace("nan", "") for rows in table["rows_needed"]]
        write_csv(table.assign(rows_needed=needed), target)


def _plain(value: Any) -> Any:
    """JSON has neither NaN nor infinity; the feature's note says why a number is null."""
    return None if value is pd.NA or (isinstance(value, float) and not np.isfinite(value)) else value


def write_as_json(results: Sequence[SampleResult], request: Request, many: bool, target: IO[str]) -> None:
    write_json(joined_table(results, Treatment(), many), results, request.seed, target)


def plain_records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return [{str(key): _plain(value) for key, value in row.items()} for row in table.to_dict("records")]


def write_json(table: pd.DataFrame, results: Sequence[SampleResult], seed: int, target: IO[str]) -> None:
    samples = []
    for result in results:
        samples.append({"sample": result.name, "error": result.error or None, **result.record})
        if near := result.resemblance:
            samples[-1] |= {"resembles": near.verdict, "nearest": near.table.to_dict("records")}
    write_document({"seed": seed, "features": plain_records(table), "samples": samples}, target)


def write_document(fields: dict[str, Any], target: IO[str]) -> None:
    json.dump({"elahpc": __version__} | fields, target, indent=1, allow_nan=False)
    target.write("\n")


def digits_of(value: float, error: float) -> str:
    """A number to the second digit of its standard error, with three to six digits in all."""
    if np.isnan(value):
        return "-"
    known = np.isfinite(value) and value != 0 and error > 0
    digits = (
        int(np.clip(np.floor(np.log10(abs(value))) - np.floor(np.log10(error)) + 2, 3, 6)) if known else 4
    )
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e7 else f"{value:z#.{digits}g}".rstrip(".")


def two_digits(error: float) -> str:
    return f"{float(f'{error:.2g}'):,.0f}" if 10 <= error < 1e7 else f"{error:#.2g}".replace("nan", "-")


def _forecast(row: Any) -> str:
    if np.isnan(row.rows_needed):
        return "-"
    return "yes" if row.settled else "no" if np.isinf(row.rows_needed) else f"at {row.rows_needed:,.0f} rows"


def readable_table(table: pd.DataFrame, error_bars: bool) -> pd.DataFrame:
    """A joined table with its numbers as short text."""
    rows = list(table.itertuples())
    columns = {name: list(table[name]) for name in ("sample", "feature") if name in table}
    columns["value"] = [digits_of(row.value, row.standard_error) for row in rows]
    if error_bars:
        columns["std error"] = [two_digits(row.standard_error) for row in rows]
        for end in ("low", "high"):
            columns[f"95% {end}"] = [digits_of(getattr(row, end), row.standard_error) for row in rows]
        columns["settled"] = list(map(_forecast, rows))
    return pd.DataFrame(columns | {"note": list(table["note"])})


def aligned(table: pd.DataFrame) -> Iterator[str]:
    columns = []
    for name, column in table.items():
        texts = [printable(text) for text in (name, *column)]
        pad = str.ljust if name in _TEXT_COLUMNS else str.rjust
        width = max(map(len, texts))
        columns.append([pad(text, width) for text in texts])
    return ("  ".join(column).rstrip() for column in zip(*columns, strict=True))


def write_as_table(results: Sequence[SampleResult], request: Request, many: bool, target: IO[str]) -> None:
    if len(table := joined_table(results, Treatment(), many)):
        print(*aligned(readable_table(table, request.resamples > 0)), sep="\n", file=target, flush=True)


WRITERS = {"table": write_as_table, "csv": write_as_csv, "json": write_as_json}
