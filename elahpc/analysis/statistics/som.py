"""A self-organising map: online training with a Gaussian neighbourhood, as in R's kohonen."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from elahpc.errors import InputError, unknown
from elahpc.kernels.jit import kernel
from elahpc.kernels.simd import lanes
from elahpc.sampling.seeds import stream

Topology = Literal["rectangular", "hexagonal"]

MAX_SIDE = 150
MAX_PASSES = 1_000_000
_RATES = (0.1, 0.01)
_FAR = 1e17  # the weights of the dummy units that pad the last tile
_BATCH_ROWS = 32
_NEGLIGIBLE = 1e-20  # smaller pulls would end in subnormal numbers, which are very slow


@dataclass(frozen=True)
class Lattice:
    """Unit u lies in column u % width and row u // width. If hexagonal, even rows lie half a unit right."""

    width: int
    height: int
    topology: Topology = "rectangular"

    def __post_init__(self) -> None:
        if self.topology not in ("rectangular", "hexagonal"):
            raise unknown("topology", self.topology, ("rectangular", "hexagonal"))
        if not (2 <= self.width <= MAX_SIDE and 2 <= self.height <= MAX_SIDE):
            raise InputError(
                f"each side of a map has 2 to {MAX_SIDE} units, not {self.width} × {self.height}"
            )

    @property
    def units(self) -> int:
        return self.width * self.height

    @cached_property
    def _offsets(self) -> tuple[np.ndarray, ...]:
        """Every move (from the parity of a row, down, across), as arrays, with its length on the lattice."""
        parity, down, across = np.meshgrid(
            [0, 1],
            np.arange(1 - self.height, self.height),
            np.arange(1 - self.width, self.width),
            indexing="ij",
        )
        if self.topology == "rectangular":
            return parity, down, across, np.maximum(abs(down), abs(across))
        return (
            parity,
            down,
            across,
            np.hypot(across + (parity - (parity + down) % 2) / 2, down * np.sqrt(0.75)),
        )

    @cached_property
    def start_radius(self) -> float:
        """The 2/3 quantile of the distances between all ordered pairs of units, by counting moves."""
        parity, down, across, lengths = self._offsets
        first, stop = np.maximum(0, -down), self.height - np.maximum(0, down)
        pairs = ((stop + 1 - parity) // 2 - (first + 1 - parity) // 2) * (self.width - abs(across))
        order, position = np.argsort(lengths, axis=None), (self.units**2 - 1) * 2 / 3
        ranks = np.searchsorted(
            pairs.ravel()[order].cumsum(), [np.floor(position), np.ceil(position)], "right"
        )
        low, high = lengths.ravel()[order][ranks]
        return float(low + (high - low) * (position % 1))

    def u_matrix(self, codebook: np.ndarray) -> np.ndarray:
        """For each unit, the mean distance from its vector to those of its neighbours on the lattice."""
        rows, columns = np.divmod(np.arange(self.units), self.width)
        sums, counts = np.zeros(self.units), np.zeros(self.units)
        adjacent = np.isclose(self._offsets[3], 1)
        for parity, down, across in zip(*(part[adjacent] for part in self._offsets[:3]), strict=True):
            inside = np.isin(rows + down, range(self.height)) & np.isin(columns + across, range(self.width))
            units = np.flatnonzero(inside & (rows % 2 == parity))
            sums[units] += np.linalg.norm(
                codebook[units] - codebook[units + down * self.width + across], axis=1
            )
            counts[units] += 1
        return sums / counts


def check_passes(passes: int) -> None:
    if not 1 <= passes <= MAX_PASSES:
        raise InputError(f"passes must be from 1 to {MAX_PASSES:,}, not {passes}")


def trained_codebook(
    data: np.ndarray, lattice: Lattice, passes: int, seed: int, advance: Callable[[float], None]
) -> np.ndarray:
    """(units, measures), from rows drawn at random: distinct ones, if there are enough."""
    generator, centre = stream(seed, "map", data.shape[1], len(data), 0), data.mean(axis=0)
    centred = (data - centre).astype(np.float32)  # a weight that decays toward an exact 0 turns subnormal
    codebook = centred[generator.choice(len(data), lattice.units, replace=lattice.units > len(data))]
    for done in range(passes):
        order = generator.integers(len(data), size=len(data))
        codebook = train_steps(centred, codebook, lattice, order, done * len(data), passes * len(data))
        advance(1)
    return codebook + centre


def train_steps(
    data: np.ndarray, codebook: np.ndarray, lattice: Lattice, order: np.ndarray, first: int, total: int
) -> np.ndarray:
    """The codebook after the rows `order`: the steps from `first` on of `total`, in `data`'s precision."""
    tiles = lanes.tiled(codebook, _FAR, data.dtype.type)
    elapsed = (first + np.arange(len(order))) / total
    rates, radii = _RATES[0] + (_RATES[1] - _RATES[0]) * elapsed, lattice.start_radius * (1 - elapsed)
    pulls, distances = lanes.aligned((2, len(tiles), lanes.LANES), dtype=data.dtype.type)
    shape = (lattice.width, lattice.height, lattice.topology == "hexagonal")
    _train(tiles, data[order], rates, np.where(radii < 1, 0.5, radii), *shape, pulls, distances)
    return tiles.transpose(0, 2, 1).reshape(-1, data.shape[1])[: lattice.units]


def nearest_units(data: np.ndarray, codebook: np.ndarray) -> np.ndarray:
    """For each row of `data`, the unit with the nearest vector."""
    centre = codebook.mean(axis=0)
    units, halves = (codebook - centre).T.copy(), ((codebook - centre) ** 2).sum(axis=1) / 2
    batches = np.array_split(data - centre, -(-len(data) // _BATCH_ROWS))
    return np.concatenate([(batch @ units - halves).argmax(axis=1) for batch in batches])


@kernel()
def _train(
    tiles: np.ndarray,
    rows: np.ndarray,
    rates: np.ndarray,
    radii: np.ndarray,
    width: int,
    height: int,
    hexagonal: bool,
    pulls: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Show `rows` (steps, measures) to the codebook `tiles` (tiles, measures, lanes of units).

    One sweep both moves every unit toward this step's row and measures it against the next step's, so the
    codebook is read once a step. `pulls` and `distances` (tiles, lanes) are scratch space.
    """
    gaussian, across = np.empty(2 * max(width, height) + 1), np.empty((2, width), pulls.dtype)
    zeros, by_unit = lanes.load(pulls, 0), pulls.reshape(-1)
    for step in range(len(rows) + 1):
        shown, following, lowest = max(step - 1, 0), min(step, len(rows) - 1), zeros + np.inf
        for tile in range(len(tiles)):
            pull, distance = lanes.load(pulls, tile), zeros
            for measure in range(tiles.shape[1]):
                weights = lanes.load(tiles, tile, measure)
                weights = weights + pull * (lanes.spread(rows, shown, measure) - weights)
                lanes.store(weights, tiles, tile, measure)
                gap = weights - lanes.spread(rows, following, measure)
                distance = distance + gap * gap
            lanes.store(distance, distances, tile)
            lowest = lanes.minimum(distance, lowest)
        if step < len(rows):
            winner = _first_at(distances, lanes.least(lowest))
            _set_pulls(by_unit, winner, rates[step], radii[step], width, height, hexagonal, gaussian, across)


@kernel()
def _first_at(distances: np.ndarray, least: float) -> int:
    for tile in range(len(distances)):
        if lanes.count(lanes.load(distances, tile) == least):
            for lane in range(lanes.LANES):
                if distances[tile, lane] == least:
                    return tile * lanes.LANES + lane
    return 0


@kernel()
def _set_pulls(
    pulls: np.ndarray,
    winner: int,
    rate: float,
    radius: float,
    width: int,
    height: int,
    hexagonal: bool,
    gaussian: np.ndarray,
    across: np.ndarray,
) -> None:
    """rate·exp(-g²/(2·radius²)) for each unit at the lattice distance g from the winner.

    It is the lesser (rectangular) or the product (hexagonal) of a row's and a column's value, so there are
    only a few hundred exponentials. `gaussian` holds them by half units, and `across` for even and odd rows.
    """
    winner_row, winner_column = divmod(winner, width)
    scale = -0.5 / (radius * radius)
    for half in range(0, len(gaussian), 1 if hexagonal else 2):
        value = np.exp(scale * half * half / 4)
        gaussian[half] = value if value > _NEGLIGIBLE else 0.0
    for parity in range(2):
        shift = winner_row % 2 - parity if hexagonal else 0
        for column in range(width):
            across[parity, column] = gaussian[abs(2 * (column - winner_column) + shift)]
    for row in range(height):
        row_pulls, factors, down = (
            pulls[row * width : (row + 1) * width],
            across[row % 2],
            abs(row - winner_row),
        )
        if hexagonal:
            vertical = rate * np.exp(scale * 0.75 * down * down)
            for column in range(width):
                product = vertical * factors[column]
                row_pulls[column] = product if product > _NEGLIGIBLE else 0.0
        else:
            vertical = rate * gaussian[2 * down]
            for column in range(width):
                product = rate * factors[column]
                row_pulls[column] = product if product < vertical else vertical
