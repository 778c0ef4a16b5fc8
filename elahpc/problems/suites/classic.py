"""The 118 classic functions of Lang and Engelbrecht (2021), in the forms and the order of their study."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy import cos, exp, floor, log, pi, sin, sqrt

from elahpc.limits import MAX_DIM
from elahpc.problems.definition import Benchmark, Suite
from elahpc.problems.suites import formulas as f
from elahpc.problems.suites.formulas import Formula, index, power, product, squares, total


class _Pairs:
    """The sum of a term over the neighbouring variables (p, q)."""

    def __init__(self, term: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> None:
        self.term = term

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return total(self.term(x[:-1], x[1:]))


# The bounds of every variable: an interval, its half width about 0, or None for [-dim, dim].
_TABLE: dict[str, tuple[tuple[float, float] | float | None, Formula]] = {
    "absolute": (100, lambda x: total(abs(x))),
    "ackley_1": (32.768, f.ackley),
    "ackley_2": (32.768, lambda x: -200 * exp(-0.2 * sqrt(squares(x) / len(x)))),
    "ackley_4": (
        35,
        _Pairs(lambda p, q: exp(-0.2 * sqrt(p**2 + q**2)) + 3 * (cos(2 * pi * p**2) + sin(2 * pi * q**2))),
    ),
    "alpine_1": (10, lambda x: total(abs(x * sin(x) + 0.1 * x))),
    "alpine_2": ((0, 10), lambda x: product(sqrt(x) * sin(x))),
    "bohachevsky_1": (
        15,
        _Pairs(lambda p, q: p**2 + 2 * q**2 - 0.3 * cos(3 * pi * p**2) - 0.4 * cos(4 * pi * q**2) + 0.7),
    ),
    "bohachevsky_2": (
        15,
        _Pairs(lambda p, q: p**2 + 2 * q**2 - 0.12 * cos(3 * pi * p**2) * cos(4 * pi * q**2) + 0.3),
    ),
    "bohachevsky_3": (
        15,
        _Pairs(lambda p, q: p**2 + 2 * q**2 - 0.3 * cos(3 * pi * p**2 + 4 * pi * q**2) + 0.3),
    ),
    "bonyadi_michalewicz": (5, lambda x: product((x + 1) / ((x - 1) ** 2 + 1))),
    "brown": ((-1, 4), _Pairs(lambda p, q: (p**2) ** (q**2 + 1) + (q**2) ** (p**2 + 1))),
    "chung_reynolds": (100, lambda x: squares(x) ** 2),
    "bent_cigar": (100, f.bent_cigar),
    "cosine_mixture": (1, lambda x: 0.1 * total(cos(5 * pi * x)) - squares(x)),
    "cross_in_tray": (10, lambda x: -1e-4 * f.cross(x, sqrt(squares(x)))),
    "cross_leg_table": (10, lambda x: -1 / f.cross(x, squares(x))),
    "crowned_cross": (10, lambda x: 1e-4 * f.cross(x, squares(x))),
    "deb_1": (1, lambda x: -total(power(sin(5 * pi * x), 6)) / len(x)),
    "deb_2": ((0, 1), lambda x: -total(power(sin(5 * pi * (x**0.75 - 0.05)), 6)) / len(x)),
    "deflected_corrugated_spring": ((0, 10), f.corrugated_spring),
    "sum_of_different_powers": (1, f.different_powers),
    "discus": (100, lambda x: 1e6 * x[0] ** 2 + squares(x[1:])),
    "dixon_price": (10, f.dixon_price),
    "drop_wave": (5.12, lambda x: -(1 + cos(12 * sqrt(squares(x)))) / (0.5 * squares(x) + 2)),
    "easom": (100, f.easom),
    "egg_crate": (5, lambda x: squares(x) + 24 * squares(sin(x))),
    "egg_holder": (5, _Pairs(f.egg_holder)),
    "elliptic": (100, f.elliptic),
    "exponential": (1, lambda x: -exp(-0.5 * squares(x))),
    "giunta": (1, f.giunta),
    "griewank": (100, f.griewank),
    "hyper_ellipsoid": (5.12, lambda x: total(index(x) * x**2)),
    "rotated_hyper_ellipsoid": (65.536, lambda x: total(index(x)[::-1] * x**2)),
    "csendes": (1, f.csendes),
    "katsuura": (1, f.katsuura),
    "levy_3": (10, f.levy_3),
    "levy_montalvo_2": (10, lambda x: f.levy_montalvo(x, len(x) - 2)),
    "max_mod": (10, f.max_norm),
    "matyas": (10, lambda x: 0.26 * squares(x) - 0.48 * product(x)),
    "michalewicz": ((0, pi), lambda x: -total(sin(x) * power(sin(index(x) * x**2 / pi), 20))),
    "mishra_1": ((0, 1), lambda x: f.mishra(len(x) - total(x[:-1]))),
    "mishra_2": ((0, 1), lambda x: f.mishra(len(x) - total(x[:-1] + x[1:]) / 2)),
    "mishra_3": (10, lambda x: sqrt(abs(cos(sqrt(squares(x))))) + 0.01 * total(x)),
    "mishra_7": (10, lambda x: (product(x) - product(index(x))) ** 2),
    "mishra_11": (10, f.mishra_11),
    "multi_modal": (10, lambda x: total(abs(x)) * product(abs(x))),
    "needle_eye": (10, f.needle_eye),
    "norwegian": (5, lambda x: product(cos(pi * power(x, 3)) * (99 + x) / 100)),
    "pathological": (100, _Pairs(f.pathological)),
    "paviani": ((2.001, 9.999), f.paviani),
    "penalty_1": (50, f.penalty_1),
    "penalty_2": (50, lambda x: f.levy_montalvo(x, len(x) - 1) + f.penalty(x, 5)),
    "periodic": (10, f.periodic),
    "perm_1": (None, f.perm_1),
    "perm_2": (None, f.perm_2),
    "pinter_1": (10, f.pinter_1),
    "pinter_2": (10, f.pinter_2),
    "powell_sum": (1, f.different_powers),
    "price_1": (500, lambda x: squares(abs(x) - 5)),
    "price_2": (10, f.periodic),
    "price_4": (500, _Pairs(lambda p, q: (2 * power(p, 3) * q - power(q, 3)) ** 2 + (6 * p - q**2 + q) ** 2)),
    "qing": (500, lambda x: squares(x**2 - index(x))),
    "quadric": (100, lambda x: squares(x.cumsum(axis=0))),
    "quintic": (10, lambda x: total(abs(np.polyval([1, -3, 4, 2, -10, -4], x)))),
    "rana": (512, _Pairs(f.rana)),
    "rastrigin": (5.12, f.rastrigin),
    "ripple_1": ((0, 1), lambda x: f.ripple(x, 0.1 * cos(500 * pi * x) ** 2)),
    "ripple_25": ((0, 1), lambda x: f.ripple(x, 0.0)),
    "rosenbrock": ((-5, 10), _Pairs(f.valley)),
    "modified_rosenbrock": (2, f.modified_rosenbrock),
    "rotated_ellipse_1": (500, _Pairs(lambda p, q: 7 * p**2 - 6 * sqrt(3) * p * q + 13 * q**2)),
    "rotated_ellipse_2": (500, _Pairs(lambda p, q: p**2 - p * q + q**2)),
    "rump": (2, _Pairs(f.rump)),
    "salomon": (100, lambda x: 1 - cos(2 * pi * squares(x)) + 0.1 * sqrt(squares(x))),
    "sargan": (100, lambda x: len(x) * (0.6 * squares(x) + 0.4 * total(x) ** 2)),
    "schaffer_1": (100, _Pairs(lambda p, q: f.schaffer(p, q, sin(p**2 + q**2) ** 2))),
    "schaffer_2": (100, _Pairs(lambda p, q: f.schaffer(p, q, sin(p**2 - q**2) ** 2))),
    "schaffer_3": (100, _Pairs(lambda p, q: f.schaffer(p, q, sin(cos(p**2 - q**2)) ** 2))),
    "schaffer_4": (100, _Pairs(lambda p, q: f.schaffer(p, q, cos(sin(p**2 - q**2)) ** 2))),
    "schumer_steiglitz": (100, lambda x: squares(x**2)),
    "schwefel_1": (100, lambda x: squares(x) ** sqrt(pi)),
    "schwefel_2_4": ((0, 10), lambda x: squares(x - 1) + squares(x[0] - x**2)),
    "schwefel_2_21": (100, f.max_norm),
    "schwefel_2_22": (100, lambda x: total(abs(x)) + product(abs(x))),
    "schwefel_2_23": (100, lambda x: total(power(x, 10))),
    "schwefel_2_26": (500, f.schwefel),
    "modified_schwefel_2_26": (500, lambda x: 418.9829 * len(x) + f.schwefel(x)),
    "schwefel_2_36": ((0, 500), lambda x: -product(x) * (72 - 2 * total(x))),
    "shubert": (10, lambda x: product(f.shubert(x, cos))),
    "shubert_3": (10, lambda x: total(f.shubert(x, sin))),
    "shubert_4": (10, lambda x: total(f.shubert(x, cos))),
    "sine_envelope": (100, _Pairs(lambda p, q: f.schaffer(p, q, sin(sqrt(p**2 + q**2))))),
    "sinusoidal": ((0, 180), lambda x: -2.5 * product(sin(x - 30)) - product(sin(5 * (x - 30)))),
    "sphere": (5.12, squares),
    "step_1": (100, lambda x: total(floor(abs(x)))),
    "step_2": (100, lambda x: squares(floor(x + 0.5))),
    "step_3": (100, lambda x: total(floor(x**2))),
    "plateau": (5.12, lambda x: 30 + total(floor(x))),
    "stretched_v_sine_wave": (10, _Pairs(f.stretched_v)),
    "sum_squares": (10, lambda x: total(index(x) * x**2)),
    "sum_of_different_powers_repeat": (1, f.different_powers),
    "styblinski_tang": (5, lambda x: 0.5 * total(power(x, 4) - 16 * x**2 + 5 * x)),
    "holder_table_1": (10, f.holder_table_1),
    "holder_table_3": (10, f.holder_table_3),
    "trid": (20, lambda x: squares(x - 1) - total(x[:-1] * x[1:])),
    "trigonometric_1": ((0, pi), f.trigonometric_1),
    "trigonometric_2": (500, f.trigonometric_2),
    "vincent": ((0.25, 10), lambda x: -total(sin(10 * log(x)))),
    "wavy": (pi, lambda x: 1 - total(cos(10 * x) * exp(-(x**2) / 2)) / len(x)),
    "weierstrass": (0.5, lambda x: f.weierstrass(x) + len(x) * (len(x) - 1) * (2 - 0.5**20)),
    "whitley": (10.24, f.whitley),
    "xin_she_yang_2": (2 * pi, lambda x: total(abs(x)) * exp(-total(sin(x**2)))),
    "xin_she_yang_3": (20, f.xin_she_yang_3),
    "xin_she_yang_4": (10, f.xin_she_yang_4),
    "yao_liu_4": (10, f.max_norm),
    "yao_liu_9": (5.12, f.rastrigin),
    "zakharov": ((-5, 10), f.zakharov),
    "zero_sum": (10, f.zero_sum),
}

_LEAST_DIM = {
    **{name: 2 for name, (_, formula) in _TABLE.items() if isinstance(formula, _Pairs)},
    **dict.fromkeys(["elliptic", "katsuura", "mishra_1", "mishra_2", "modified_rosenbrock"], 2),
    **dict.fromkeys(["dixon_price", "levy_3", "penalty_2", "pinter_2", "trid"], 2),
    **dict.fromkeys(["levy_montalvo_2", "penalty_1", "pinter_1"], 3),
}


def _evaluate(name: str, points: np.ndarray) -> np.ndarray:
    return f.by_chunks(_TABLE[name][1], points)


def _interval(name: str, dim: int) -> tuple[float, float]:
    domain = _TABLE[name][0] or dim
    return domain if isinstance(domain, tuple) else (-domain, domain)


def _seconds(name: str, dim: int) -> float:
    return dim * (2e-8 * dim if name in ("perm_1", "perm_2", "whitley") else 6e-8)


def _benchmark(name: str) -> Benchmark:
    return Benchmark(
        build=lambda dim, instance, data: partial(_evaluate, name),
        interval=partial(_interval, name),
        seconds=partial(_seconds, name),
        dims=range(_LEAST_DIM.get(name, 1), MAX_DIM + 1),
    )


CLASSIC = Suite(
    "118 classic functions, as Lang and Engelbrecht (2021) computed them",
    {name: _benchmark(name) for name in _TABLE},
    dict(enumerate(_TABLE, start=1)),
)
