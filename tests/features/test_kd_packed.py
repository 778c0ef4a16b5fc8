import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import plain_munoz
from elahpc.features import kd_packed
from elahpc.limits import MAX_ROWS


@given(st.integers(2, 3000), st.integers(1, 3), st.sampled_from([0, 0.01, 1]), st.sampled_from([0, 2, 9]))
def test_it_equals_the_plain_tree_on_skewed_dependent_and_tied_axes(rows, axes, noise, decimals):
    random = np.random.default_rng(rows)
    lines = np.exp(random.normal(size=rows)) + noise * random.normal(size=(axes, rows))
    lines = np.round(np.vstack([lines[:1], np.sin(3 * lines[1:])]), decimals)
    ranks = np.argsort(np.argsort(lines, kind="stable")).astype(np.uint32)
    words = kd_packed.empty_words(rows)
    guarded = np.full(len(words) + 64, 7, dtype=words.dtype)
    found = kd_packed.packed_entropy(np.arange(axes), ranks, np.sort(lines), guarded)
    assert found == pytest.approx(plain_munoz.entropy(*lines), rel=1e-10, abs=1e-10)
    assert (guarded[len(words) :] == 7).all()


def test_every_sample_within_the_limits_has_ranks_that_fit():
    assert MAX_ROWS < 2**kd_packed._BITS - 1
