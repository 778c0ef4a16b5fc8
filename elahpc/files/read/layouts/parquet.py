"""Parquet files."""

import io

from elahpc.errors import import_extra
from elahpc.files.read.sheet import check_size
from elahpc.files.read.user_table import UserTable, from_frame

SUFFIXES = (".parquet", ".pq")


def recognises(data: bytes) -> bool:
    return data.startswith(b"PAR1")


def read(data: bytes, sheet_name: str | None) -> UserTable:
    file = import_extra("pyarrow.parquet", "parquet", "Reading Parquet").ParquetFile(io.BytesIO(data))
    check_size(file.metadata.num_rows, file.metadata.num_columns)
    frame = file.read().to_pandas()
    return from_frame(frame.reset_index(drop=not any(frame.index.names)), "Parquet")
