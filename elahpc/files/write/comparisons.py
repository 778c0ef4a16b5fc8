"""A comparison of two samples as a table to read, CSV and JSON."""

from collections.abc import Sequence
from typing import IO

import pandas as pd

from elahpc.files.profile_batch import SampleResult
from elahpc.files.write.csv_text import write_csv
from elahpc.files.write.profiles import aligned, digits_of, plain_records, two_digits, write_document
from elahpc.profiling.comparison import Comparison


def write_as_table(found: Comparison, samples: Sequence[SampleResult], target: IO[str]) -> None:
    """The features that differ most come first."""
    table = found.table.sort_values("pvalue", kind="stable")
    columns = {"feature": list(table.index)}
    for name in ("first", "second", "difference"):
        columns[name] = list(map(digits_of, table[name], table["standard_error"]))
    columns["std error"] = list(map(two_digits, table["standard_error"]))
    columns["pvalue"] = [f"{pvalue:.2g}".replace("nan", "-") for pvalue in table["pvalue"]]
    columns["differs"] = [
        "-" if differs is pd.NA else ("no", "yes")[int(differs)] for differs in table["differs"]
    ]
    lines = aligned(pd.DataFrame(columns | {"note": list(table["note"])}))
    print(*lines, "", found.verdict, sep="\n", file=target)


def write_as_csv(found: Comparison, samples: Sequence[SampleResult], target: IO[str]) -> None:
    write_csv(found.table.reset_index(), target)


def write_as_json(found: Comparison, samples: Sequence[SampleResult], target: IO[str]) -> None:
    fields = {"verdict": found.verdict, "rows": found.rows, "warnings": found.cautions}
    read = [{"sample": sample.name, **sample.record} for sample in samples]
    write_document(fields | {"features": plain_records(found.table.reset_index()), "samples": read}, target)


WRITERS = {"table": write_as_table, "csv": write_as_csv, "json": write_as_json}
