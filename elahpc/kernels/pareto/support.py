"""Which of some mutually undominated points are supported: least in some sum with positive weights."""

import numpy as np

from elahpc.kernels.jit import kernel

_FLAT = 1e-12  # a point this near a face lies in it
_LEAST_WEIGHT = 1e-9
_PARALLEL = 1e-11


@kernel()
def _on_convex_chain(points: np.ndarray) -> np.ndarray:
    """For two objectives. Equal points are side by side in the order, and share their fate."""
    order, supported = np.argsort(points[:, 0]), np.zeros(len(points), np.bool_)
    chain, length = np.empty(len(points), np.int64), 0
    for new in order:
        if length and points[new, 0] == points[chain[length - 1], 0]:
            continue
        while length >= 2:
            a, b = chain[length - 2], chain[length - 1]
            across, down = points[new, 0] - points[a, 0], points[new, 1] - points[a, 1]
            turn = (points[b, 0] - points[a, 0]) * down - (points[b, 1] - points[a, 1]) * across
            if turn >= -_FLAT * (abs(across) + abs(down)):
                break
            length -= 1
        chain[length], length = new, length + 1
    link = 0
    for row in order:
        while link < length - 1 and points[chain[link], 0] < points[row, 0]:
            link += 1
        supported[row] = points[chain[link], 0] == points[row, 0]
    return supported


@kernel(_nrt=False)
def _has_weights(points: np.ndarray, row: int, room: np.ndarray) -> bool:
    """Whether weights of 1 or more, with a sum under 1 / `_LEAST_WEIGHT`, make this row the least.

    The dual simplex method starts from equal weights. Each step mends the worst violation, along the edge of
    the present corner that adds least to the sum. `room` holds the edges, the weights, the violated
    inequality and its slope along each edge.
    """
    size = points.shape[1]
    weights, gap, slope = size, size + 1, size + 2
    for m in range(size):
        room[weights, m] = 1.0
        for edge in range(size):
            room[edge, m] = edge == m
    total = float(size)
    while total * _LEAST_WEIGHT < 1:
        worst, rival = -_FLAT * total, -1
        for other in range(len(points)):
            lead = 0.0
            for m in range(size):
                lead += room[weights, m] * (points[other, m] - points[row, m])
            if lead < worst:
                worst, rival = lead, other
        if rival < 0:
            return True
        length, least, chosen = 0.0, np.inf, -1
        for m in range(size):
            room[gap, m] = points[rival, m] - points[row, m]
            length += abs(room[gap, m])
        for edge in range(size):
            rise, price, norm = 0.0, 0.0, 0.0
            for m in range(size):
                rise += room[gap, m] * room[edge, m]
                price += (1 + 1e-4 * np.sqrt(m + 1.7)) * room[
                    edge, m
                ]  # uneven, so that no steps tie and cycle
                norm += abs(room[edge, m])
            room[slope, edge] = rise
            if rise > _PARALLEL * length * norm and price / rise < least:
                least, chosen = price / rise, edge
        if chosen < 0:
            return False
        total = 0.0
        for m in range(size):
            step = room[chosen, m] / room[slope, chosen]
            for edge in range(size):
                room[edge, m] = step if edge == chosen else room[edge, m] - step * room[slope, edge]
            room[weights, m] -= worst * step
            total += abs(room[weights, m])
    return False


@kernel()
def supported(points: np.ndarray) -> np.ndarray:
    """For each of the points (rows, objectives) in the unit cube. One inside a flat face counts."""
    if len(points) <= 2:
        return np.ones(len(points), np.bool_)
    if points.shape[1] == 2:
        return _on_convex_chain(points)
    found, room = np.empty(len(points), np.bool_), np.empty((points.shape[1] + 3, points.shape[1]))
    for row in range(len(points)):
        found[row] = _has_weights(points, row, room)
    return found
