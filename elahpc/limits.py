"""The largest samples and studies that are accepted."""

from elahpc.errors import InputError

MAX_DIM = 1_000
MAX_ROWS = 2_000_000
MAX_VALUES = 50_000_000  # rows times variables
MAX_EXPLAINED_DIM, MAX_EXPLAINED_LABELS, MAX_EXPLAINED_OBJECTIVES = 100, 500, 20
MAX_REPLICATES = 100_000
MAX_PROBLEMS = 100_000
MAX_VECTORS = 1_000_000_000


def check_sample_size(rows: int, dim: int) -> None:
    for size, limit, what in (
        (dim, MAX_DIM, "variables"),
        (rows, MAX_ROWS, "rows"),
        (rows * dim, MAX_VALUES, "values (rows times variables)"),
    ):
        if size > limit:
            raise InputError(f"a sample of {size:,} {what} is over the limit of {limit:,}")
