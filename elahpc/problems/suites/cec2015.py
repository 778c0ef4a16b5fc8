"""CEC 2015, with the organisers' shifts and matrices from a folder, or with seeded ones of the same kind."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from elahpc.errors import InputError
from elahpc.problems.definition import Benchmark, Evaluate, Folder, Optimum, numbered_suite
from elahpc.problems.suites.cec2015_functions import HYBRIDS, TERMS, Placement, value
from elahpc.problems.suites.formulas import by_chunks

_DIMS = (10, 30, 50, 100)


def _folder(data: Folder) -> Path:
    if data is None:
        raise InputError(
            "the cec2015 labels need `data`, the folder with the organisers' files; "
            "the cec2015_seeded labels need none"
        )
    folder = Path(data).expanduser()
    if not folder.is_dir():
        raise InputError(f"the CEC 2015 data folder {folder} does not exist")
    return folder


def _table(path: Path, rows: int, columns: int, *, flat: bool = False) -> np.ndarray:
    """The top left corner of a file of numbers, or the start of its numbers cut into rows."""
    try:
        numbers = np.loadtxt(path, ndmin=2)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read the CEC 2015 data file {path}: {error}") from error
    if flat and numbers.size >= rows * columns:
        numbers = numbers.ravel()[: rows * columns].reshape(rows, columns)
    corner = numbers[:rows, :columns]
    if corner.shape != (rows, columns) or not np.isfinite(corner).all():
        raise InputError(f"the CEC 2015 data file {path} should hold {rows} × {columns} finite numbers")
    return corner


def _read(number: int, dim: int, data: Folder) -> Placement:
    folder, count = _folder(data), len(TERMS[number])
    matrices = _table(folder / f"M_{number}_D{dim}.txt", count * dim, dim).reshape(count, dim, dim)
    shuffles, biases = np.tile(np.arange(dim), (count, 1)), np.zeros(1)
    if any(term.base in HYBRIDS for term in TERMS[number]):
        path = folder / f"shuffle_data_{number}_D{dim}.txt"
        in_order, shuffles = shuffles, _table(path, count, dim, flat=True).astype(int) - 1
        if not np.array_equal(np.sort(shuffles), in_order):
            raise InputError(f"the CEC 2015 data file {path} should hold permutations of 1 to {dim}")
    if count > 1:
        biases = _table(folder / f"bias_{number}.txt", 1, count, flat=True)[0]
    return Placement(_table(folder / f"shift_data_{number}.txt", count, dim), matrices, shuffles, biases)


def _check_folder(number: int, data: Folder) -> None:
    folder = _folder(data)
    dims = [dim for dim in _DIMS if (folder / f"M_{number}_D{dim}.txt").exists()]
    _read(number, (dims or _DIMS)[0], folder)


def _seeded_matrix(sizes: list[int], random: np.random.RandomState) -> np.ndarray:
    """Block-diagonal with condition number 2, under one permutation of its rows and columns."""
    matrix, start = np.zeros((sum(sizes), sum(sizes))), 0
    for size in sizes:
        q, r = np.linalg.qr(random.standard_normal((2, size, size)))
        left, right = q * np.sign(r.diagonal(axis1=1, axis2=2))[:, None]
        matrix[start : start + size, start : start + size] = left * np.geomspace(1, 2, size) @ right
        start += size
    order = random.permutation(len(matrix))
    return matrix[np.ix_(order, order)]


def _seeded(number: int, dim: int, data: Folder) -> Placement:
    random = np.random.RandomState([2015, number, dim])  # NumPy promises never to change this generator
    terms = TERMS[number]
    tenths = HYBRIDS[terms[0].base].values() if number in (7, 8) else (3, 3, 4)
    matrices = np.array([_seeded_matrix([part * dim // 10 for part in tenths], random) for _ in terms])
    shuffles = np.array([random.permutation(dim) for _ in terms])
    biases = 100.0 * random.randint(1, 6, len(terms))
    biases[random.randint(len(terms))] = 0
    return Placement(random.uniform(-80, 80, (len(terms), dim)), matrices, shuffles, biases)


def _optimum(
    placement_of: Callable[[int, int, Folder], Placement], number: int, dim: int, instance: int, data: Folder
) -> Optimum:
    placement = placement_of(number, dim, data)
    return Optimum(placement.shifts[placement.biases.argmin()], float(100 * number + placement.biases.min()))


def _benchmark(placement_of: Callable[[int, int, Folder], Placement], number: int) -> Benchmark:
    def build(dim: int, instance: int, data: Folder) -> Evaluate:
        return partial(by_chunks, partial(value, number, placement_of(number, dim, data)))

    return Benchmark(
        build=build,
        interval=lambda dim: (-100.0, 100.0),
        seconds=lambda dim: 1e-7 * dim * len(TERMS[number]),
        dims=_DIMS,
        check=partial(_check_folder, number) if placement_of is _read else lambda data: None,
        optimum=partial(_optimum, placement_of, number),
    )


CEC2015 = numbered_suite(
    "The 15 learning-based functions of CEC 2015, from the organisers' files in the folder `data`",
    range(1, 16),
    partial(_benchmark, _read),
)
CEC2015_SEEDED = numbered_suite(
    "CEC 2015's formulas with seeded shifts and matrices: what `cec2015` gives without `data`",
    range(1, 16),
    partial(_benchmark, _seeded),
)
