"""One table written piece by piece, as compressed CSV or as Parquet."""

import gzip
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import ModuleType

import pandas as pd

from elahpc.errors import import_extra
from elahpc.files.write.csv_text import write_csv

SUFFIXES = {"csv": ".csv.gz", "parquet": ".parquet"}
Append = Callable[[pd.DataFrame], None]

_BUFFERED_VALUES = 1_000_000


def parquet_module() -> ModuleType:
    return import_extra("pyarrow.parquet", "parquet", "Writing Parquet")


@contextmanager
def table_stream(stem: Path, format: str) -> Iterator[Append]:
    """Yield a function that appends rows to the file `stem` + suffix. Without rows there is no file."""
    path, buffered = stem.with_name(stem.name + SUFFIXES[format]), 0
    waiting: list[pd.DataFrame] = []
    write: Append | None = None

    def flush() -> None:
        nonlocal write, buffered
        piece = pd.concat(waiting, ignore_index=True)
        write = write or (_open_csv if format == "csv" else _open_parquet)(path, piece, stack)
        write(piece)
        waiting.clear()
        buffered = 0

    def append(piece: pd.DataFrame) -> None:
        nonlocal buffered
        waiting.append(piece)
        buffered += piece.size
        if buffered >= _BUFFERED_VALUES:
            flush()

    path.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        yield append
        if waiting:
            flush()


def _open_csv(path: Path, first: pd.DataFrame, stack: ExitStack) -> Append:
    # Digits hardly compress, so higher levels take several times as long for a few percent.
    text = stack.enter_context(gzip.open(path, "wt", compresslevel=1, encoding="utf-8", newline=""))  # noqa: SIM115
    write_csv(first.head(0), text)
    return lambda piece: write_csv(piece, text, header=False)


def _open_parquet(path: Path, first: pd.DataFrame, stack: ExitStack) -> Append:
    parquet = parquet_module()
    from pyarrow import Schema, Table

    schema = Schema.from_pandas(first, preserve_index=False)
    writer = stack.enter_context(parquet.ParquetWriter(path, schema, compression="zstd"))
    return lambda piece: writer.write_table(Table.from_pandas(piece, schema, preserve_index=False))
