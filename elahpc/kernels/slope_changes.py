"""How the signs of slopes change along a walk, for many thresholds in one pass."""

import numpy as np

from elahpc.kernels.jit import kernel


@kernel()
def count_changes(
    slopes: np.ndarray, guesses: np.ndarray, thresholds: np.ndarray, changes: np.ndarray
) -> None:
    """Fill `changes` (10, thresholds + 1), whose cumulative sums count 9 symbol pairs and the turns by ε.

    A step counts as rising or falling up to the threshold `reach`, and as flat beyond, so a pair of steps
    changes its symbols at two thresholds only. Two steps form a turn while all between them are flat; a
    stack of steps by falling reach finds those pairs.
    """
    reaches, symbols = np.empty(len(slopes), dtype=np.int64), np.empty(len(slopes), dtype=np.int64)
    stack, depth = np.empty(len(slopes), dtype=np.int64), 0
    for step, slope in enumerate(slopes):
        reach = guesses[step]
        while slope != 0 and reach < len(thresholds) and thresholds[reach] <= abs(slope):
            reach += 1
        reaches[step], symbols[step] = reach, 1 + (slope > 0)
        if step:
            before, after = 3 * symbols[step - 1], symbols[step]
            both, either = min(reach, reaches[step - 1]), max(reach, reaches[step - 1])
            survivor = after if reach > both else before
            changes[before + after, 0] += 1
            changes[before + after, both] -= 1
            changes[survivor, both] += 1
            changes[survivor, either] -= 1
        between = 0
        while depth:
            other = stack[depth - 1]
            turn = symbols[other] != symbols[step]
            changes[9, between] += turn
            changes[9, min(reach, reaches[other])] -= turn
            if reaches[other] > reach:
                break
            between, depth = reaches[other], depth - 1
        stack[depth], depth = step, depth + 1
