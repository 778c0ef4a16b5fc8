import os
import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from elahpc.features.fingerprints import Fingerprint

LEVELS = [0.1]


def tail(x, y, q):
    return np.quantile(y, q)


def tails(x, y):
    return {k: np.quantile(y, LEVELS[k]) for k in range(1)}


@dataclass
class Tail:
    q: object

    def __call__(self, x, y):
        return self.of(x, y)

    def of(self, x, y):
        return np.quantile(y, self.q)


def closure(q):
    return lambda x, y: np.quantile(y, q)


def keyword(q):
    return lambda x, y, *, level=q: np.quantile(y, level)


@pytest.mark.parametrize("make", [lambda q: partial(tail, q=q), closure, keyword, Tail, lambda q: Tail(q).of])
@pytest.mark.parametrize(
    "settings",
    [
        lambda k: [k],
        lambda k: {"a": {"b": [k]}},
        lambda k: {k},
        lambda k: range(k),
        lambda k: bytes([k]),
        np.int64,
        lambda k: np.array([str(k)], dtype=object),
        lambda k: pd.Series([0] * 500 + [k] + [0] * 500),
        lambda k: SimpleNamespace(q=k),
        lambda k: Path(str(k)),
        lambda k: Tail([k]),
        lambda k: [np.mean, np.median, np.exp][k],
    ],
)
def test_settings_of_any_kind_count_wherever_they_are_kept(make, settings):
    first, again, other = (Fingerprint.of(make(settings(k))).full_hash for k in (1, 1, 2))
    assert first == again != other


def test_a_list_of_the_module_counts_though_only_a_comprehension_uses_it(monkeypatch):
    before = Fingerprint.of(tails)
    monkeypatch.setitem(globals(), "LEVELS", [0.9])
    assert Fingerprint.of(tails).full_hash != before.full_hash


def test_what_the_function_fills_itself_does_not_count():
    calls, cache = [], {}

    def remembering(x, y, sizes={}):  # noqa: B006
        sizes[len(y)] = True
        calls.append(len(y))
        cache[len(y)] = y.mean()
        return cache[len(y)]

    class Counting:
        def __init__(self):
            self.count = 0

        def __call__(self, x, y):
            self.count += 1
            return 0.0

    for function in (remembering, Counting()):
        before = Fingerprint.of(function)
        function(np.ones((3, 2)), np.ones(3))
        assert Fingerprint.of(function) == before


def test_it_is_the_same_in_every_process(tmp_path):
    (tmp_path / "script.py").write_text(
        "import logging, numpy\n"
        "from elahpc.features.fingerprints import Fingerprint\n"
        "USED = [set('abcdefgh'), object(), logging.getLogger('a'), numpy.random.default_rng()]\n"
        "USED += [USED]\n"
        "print(Fingerprint.of(lambda x, y: len(USED)))\n"
    )
    printed = {
        subprocess.check_output(
            [sys.executable, tmp_path / "script.py"], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    }
    assert len(printed) == 1
