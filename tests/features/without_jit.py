"""Runs every family with the JIT off, so that Python checks each index.

    NUMBA_DISABLE_JIT=1 python -m tests.features.without_jit OUT

It pickles the values, and the names of the kernels that never ran.
"""

import pickle
import sys
from functools import wraps
from pathlib import Path

import numba
import numpy as np


def values_by_family():
    from elahpc import compute_features
    from elahpc.features.requests import select_features
    from tests.features.contract import EVERY_FAMILY, computed, landscapes, resamples, selection_of
    from tests.features.formulas import FORMULAS, small

    x, y = landscapes(261, 4)
    counts = np.bincount(np.random.default_rng(0).integers(261, size=261), minlength=261)
    samples = [(x, y[[1, 4]], counts), (x[:37], y[[1, 3], :37]), (x[:40, :3], y[:1, :40])]
    values = {
        repr(family): np.hstack(
            [computed(selection_of(family), *sample, action="ignore").values for sample in samples]
        )
        for family in EVERY_FAMILY
        if family.has_default_options  # the options use the same kernels
    }
    formula = FORMULAS["styblinski_tang"]
    for name in ("ela_local", "hill_climbing", "length_scale"):
        found = compute_features(x[:20], formula(x[:20]), small(name), (-5, 5), function=formula, batch=True)
        values[name] = found.to_numpy()
    for features, rows, count in (("munoz2021", 1100, 20), ("nbc", 40, 32)):  # these share between replicates
        x, y = landscapes(rows, 2)
        batch = computed(select_features(features), x, y[3], resamples(rows, count), "ignore")
        values[f"{features} in a batch"] = batch.values
    return values


def main():
    never_ran = set()

    def recording(**options):
        def decorate(function):
            never_ran.add(name := f"{function.__module__}.{function.__name__}")

            @wraps(function)
            def recorded(*arguments):
                never_ran.discard(name)
                return function(*arguments)

            return recorded

        return decorate

    numba.njit = recording
    values = values_by_family()
    from elahpc.kernels.entropy import one_resample
    from tests.features.contract import FAMILIES, computed, landscapes, selection_of

    x, y = landscapes(300)
    one_resample._TINY_JOB = 0  # so that the fastest kernel runs
    short_ranks = computed(
        selection := selection_of(FAMILIES["information"]), x, y[:2], action="ignore"
    ).values
    one_resample.MOST_ROWS = 0  # so that the kernel for large samples runs too
    np.testing.assert_allclose(computed(selection, x, y[:2], action="ignore").values, short_ranks, rtol=1e-10)
    Path(sys.argv[1]).write_bytes(pickle.dumps((values, never_ran)))


if __name__ == "__main__":
    main()
