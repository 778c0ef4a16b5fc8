"""The 24 functions that Lang and Engelbrecht (2021) chose, as a fixed list from other suites."""

from elahpc.problems.definition import ProblemList

_CLASSIC = (
    "schwefel_1 ripple_25 exponential needle_eye drop_wave step_3 giunta paviani bonyadi_michalewicz brown "
    "cosine_mixture mishra_7 mishra_1 discus price_2 egg_crate elliptic rosenbrock pinter_2 qing"
)
_BBOB = (("bbob.f02", 1), ("bbob.f06", 1), ("bbob.f16", 1), ("bbob.f17", 2))


SUITE = ProblemList(
    "The 24 functions that Lang and Engelbrecht (2021) chose",
    (*((f"classic.{name}", 1) for name in _CLASSIC.split()), *_BBOB),
)
