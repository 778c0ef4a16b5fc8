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


@kernel()
def change_entropies(changes: np.ndarray, pairs: int) -> np.ndarray:
    """By threshold: the entropy, to base 6, of the six pairs of unequal symbols among all `pairs`."""
    entropies, counts, entropy = np.empty(changes.shape[1] - 1), np.zeros(6, dtype=np.int64), 0.0
    rising = np.zeros(6, dtype=np.int64)  # summed in this order, equal entropies round alike
    for threshold in range(len(entropies)):
        has_changed = False
        for index, pair in enumerate((1, 2, 3, 5, 6, 7)):
            counts[index] += changes[pair, threshold]
            has_changed |= changes[pair, threshold] != 0
        if has_changed:
            for index in range(6):
                place = index
                while place and rising[place - 1] > counts[index]:
                    rising[place], place = rising[place - 1], place - 1
                rising[place] = counts[index]
            entropy = 0.0
            for count in rising:
                entropy += count / pairs * np.log(1 / (count / pairs)) if count else 0.0
        entropies[threshold] = entropy / np.log(6)
    return entropies
