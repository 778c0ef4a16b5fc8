"""A small part of `benchmarks/answers.py`, on fresh members of its families."""

import numpy as np
import pytest

from benchmarks import answers
from benchmarks.known_landscapes import FAMILIES

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]


def test_few_answers_are_wrong_most_are_given_and_intervals_cover():
    random = np.random.default_rng(0)
    cases = [
        answers.landscape(random, family, dim, 100, noisy)
        for family in FAMILIES
        for dim in (2, 4)
        for noisy in (False, True)
    ]
    for question in answers.QUESTIONS:
        asked = [
            (case["answers"][question], case["truth"][question])
            for case in cases
            if question in case["truth"]
        ]
        right = [answer == truth for answer, truth in asked if answer != "unknown"]
        assert np.mean(right) >= 0.95 and len(right) >= 0.75 * len(asked), question
    assert np.mean([case["covered"] for case in cases if case["covered"] is not None]) >= 0.9


def test_two_samples_of_one_function_rarely_differ():
    random = np.random.default_rng(0)
    cases = [answers.pair(random, family, dim, 50, True) for family in FAMILIES for dim in (2, 3, 4)]
    assert np.mean([case["same"] for case in cases]) <= 0.05
