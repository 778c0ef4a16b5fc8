"""Formulas too long for a line of a suite's table, and the notation that the tables share.

x has shape (dim, rows), so that a sum over the variables adds whole contiguous lines.
"""

from collections.abc import Callable

import numpy as np
from numpy import cos, exp, floor, log, pi, sin, sqrt
from numpy import ndarray as Array

Formula = Callable[[Array], Array]

_VALUES_PER_CHUNK = 16_384


def by_chunks(formula: Formula, points: Array) -> Array:
    """`formula` at points of shape (rows, dim), in pieces whose temporaries stay in the cache."""
    step = max(1, _VALUES_PER_CHUNK // points.shape[1])
    y = np.empty(len(points))
    with np.errstate(all="ignore"):  # outside its domain a formula is NaN or infinite
        for start in range(0, len(points), step):
            y[start : start + step] = formula(np.ascontiguousarray(points[start : start + step].T))
    return y


def total(terms: Array) -> Array:
    return terms.sum(axis=0)


def product(factors: Array) -> Array:
    return factors.prod(axis=0)


def squares(x: Array) -> Array:
    return total(x * x)


def index(x: Array) -> Array:
    """The column 1, 2, ..., dim."""
    return np.arange(1.0, len(x) + 1)[:, None]


def following(x: Array) -> Array:
    """Each variable's successor; the first follows the last."""
    return np.roll(x, -1, axis=0)


def power(x: Array, exponent: int) -> Array:
    """By repeated squaring, which is many times faster than NumPy's general power."""
    if exponent == 1:
        return x
    return power(x * x, exponent // 2) * x if exponent % 2 else power(x * x, exponent // 2)


def ackley(x: Array) -> Array:
    return 20 + np.e - 20 * exp(-0.2 * sqrt(squares(x) / len(x))) - exp(total(cos(2 * pi * x)) / len(x))


def bent_cigar(x: Array) -> Array:
    return x[0] ** 2 + 1e6 * squares(x[1:])


def corrugated_spring(x: Array) -> Array:
    squared_radius = squares(x - 5)
    return 0.1 * squared_radius - cos(5 * sqrt(squared_radius))


def cross(x: Array, radius: Array) -> Array:
    return (abs(product(sin(x))) * exp(abs(100 - radius / pi)) + 1) ** 0.1


def csendes(x: Array) -> Array:
    return np.where((x == 0).any(axis=0), 0.0, total(power(x, 6) * (2 + sin(1 / x))))


def different_powers(x: Array) -> Array:
    return total(abs(x) ** (index(x) + 1))


def dixon_price(x: Array) -> Array:
    return (x[0] - 1) ** 2 + total(index(x)[1:] * (2 * x[1:] ** 2 - x[:-1]) ** 2)


def easom(x: Array) -> Array:
    return 20 + np.e - 20 * exp(-power(squares(x) / len(x), 5)) - exp(total(cos(2 * pi * x)) / len(x))


def egg_holder(p: Array, q: Array) -> Array:
    return -(q + 47) * sin(sqrt(abs(q + p / 2 + 47))) - p * sin(sqrt(abs(p - q - 47)))


def elliptic(x: Array) -> Array:
    return total(10 ** (6 * (index(x) - 1) / (len(x) - 1)) * x**2)


def giunta(x: Array) -> Array:
    t = 1.067 * x - 1
    sine = sin(t)
    return 0.6 + total(sine + sine**2 + 0.02 * sin(4 * t))


def griewank(x: Array) -> Array:
    return 1 + squares(x) / 4000 - product(cos(x / sqrt(index(x))))


def griewank_term(t: Array) -> Array:
    return t**2 / 4000 - cos(t) + 1


def holder_table_1(x: Array) -> Array:
    return -abs(product(cos(x))) * exp(abs(1 - sqrt(np.maximum(total(x), 0)) / pi))


def holder_table_3(x: Array) -> Array:
    return -product(cos(x) ** 2) * exp(2 * abs(1 - sqrt(squares(x)) / pi)) / 30


def katsuura(x: Array) -> Array:
    digits = sum(floor(2.0**k * x[:-1]) / 2.0**k for k in range(1, 33))
    return product(1 + index(x)[1:] * digits)


def levy_3(x: Array) -> Array:
    w = (x + 3) / 4
    return sin(pi * w[0]) + total((w[:-1] - 1) ** 2 * (1 + 10 * sin(pi * w[:-1] + 1) ** 2)) + (w[-1] - 1) ** 2


def levy_montalvo(x: Array, pairs: int) -> Array:
    middle = total((x[:pairs] - 1) ** 2 * (1 + sin(3 * pi * x[1 : pairs + 1]) ** 2))
    return 0.1 * (sin(3 * pi * x[0]) ** 2 + middle + (x[-1] - 1) ** 2 * (1 + sin(2 * pi * x[-1]) ** 2))


def max_norm(x: Array) -> Array:
    return abs(x).max(axis=0)


def mishra(t: Array) -> Array:
    return (1 + t) ** t


def mishra_11(x: Array) -> Array:
    return (total(abs(x)) / len(x) - product(abs(x)) ** (1 / len(x))) ** 2


def modified_rosenbrock(x: Array) -> Array:
    p, q = x[:-1], x[1:]
    return 74 + total(valley(p, q) - 400 * exp(-10 * ((p + 1) ** 2 + (q + 1) ** 2)))


def needle_eye(x: Array) -> Array:
    outside = np.where(abs(x).min(axis=0) <= 1e-4, 0.0, total(100 + abs(x)))
    return np.where(max_norm(x) < 1e-4, 1.0, outside)


def pathological(p: Array, q: Array) -> Array:
    return 0.5 + (sin(sqrt(100 * p**2 + q**2)) ** 2 - 0.5) / (1 + 0.001 * power(p - q, 4))


def paviani(x: Array) -> Array:
    return total(log(10 - x) ** 2 + log(x - 2) ** 2) - product(x**0.2)


def penalty(x: Array, limit: float) -> Array:
    return 100 * total(power(np.maximum(abs(x) - limit, 0), 4))


def penalty_1(x: Array) -> Array:
    w = (x + 5) / 4
    middle = total((w[:-2] - 1) ** 2 * (1 + 10 * sin(pi * w[1:-1]) ** 2))
    return pi / 30 * (10 * sin(pi * w[0]) ** 2 + middle + (w[-1] - 1) ** 2) + penalty(x, 10)


def periodic(x: Array) -> Array:
    return 1 + squares(sin(x)) - 0.1 * exp(-squares(x))


def perm_1(x: Array) -> Array:
    i = index(x)
    return np.sum([total((i**k + 0.5) * (power(x / i, k) - 1)) ** 2 for k in range(1, len(x) + 1)], axis=0)


def perm_2(x: Array) -> Array:
    i = index(x)
    return np.sum([total((i + 0.5) * (power(x, k) - i**-k)) ** 2 for k in range(1, len(x) + 1)], axis=0)


def pinter_1(x: Array) -> Array:
    i, o, p, q = index(x)[1:-1], x[:-2], x[1:-1], x[2:]
    waves = squares(o + 5 * sin(p) + q) + squares(log(1 + abs(i * sin(o) ** 2 + 2 * p + 3 * q)))
    return total(index(x) * x**2) + waves


def pinter_2(p: Array) -> Array:
    i, o, q = index(p), np.roll(p, 1, axis=0), following(p)
    waves = 20 * sin(o * sin(p) + sin(q)) ** 2 + log(1 + (i + 1) * (o**2 - 2 * p + 3 * q - cos(p) + 1) ** 2)
    return total(i * p**2 + (i + 1) * waves)


def rana(p: Array, q: Array) -> Array:
    a, b = sqrt(abs(q + p + 1)), sqrt(abs(q - p + 1))
    return p * cos(a) * sin(b) + (1 + q) * sin(a) * cos(b)


def rastrigin(x: Array) -> Array:
    return total(x**2 - 10 * cos(2 * pi * x) + 10)


def ripple(x: Array, fine: Array | float) -> Array:
    return -total(exp(-2 * log(2) * ((x - 0.1) / 0.8) ** 2) * (power(sin(5 * pi * x), 6) + fine))


def rump(p: Array, q: Array) -> Array:
    middle = p**2 * (11 * p * q - 121 * q**2 - 2)
    return abs((333.75 - p**2) * power(q, 6) + middle + 5.5 * power(q, 8) + p / (2 + q))


def schaffer(p: Array, q: Array, wave: Array) -> Array:
    return 0.5 + (wave - 0.5) / (1 + 0.001 * (p**2 + q**2)) ** 2


def schwefel(x: Array) -> Array:
    return -total(x * sin(sqrt(abs(x))))


def shubert(x: Array, wave: Formula) -> Array:
    return np.sum([k * wave((k + 1) * x + k) for k in range(1, 6)], axis=0)


def stretched_v(p: Array, q: Array) -> Array:
    return (p**2 + q**2) ** 0.25 * (sin(50 * (p**2 + q**2) ** 0.1) ** 2 + 0.1)


def trigonometric_1(x: Array) -> Array:
    return squares(len(x) - total(cos(x)) - len(x) * index(x) * (1 - cos(x) - sin(x)))


def trigonometric_2(x: Array) -> Array:
    t = (x - 0.9) ** 2
    return 1 + 6 * len(x) * sin(14 * t[0]) ** 2 + total(8 * sin(7 * t) ** 2 + t)


def valley(p: Array, q: Array) -> Array:
    """One term of Rosenbrock's function."""
    return 100 * (q - p**2) ** 2 + (p - 1) ** 2


def weierstrass(x: Array) -> Array:
    """Σ_i Σ_k 0.5^k cos(2π 3^k (x_i + 0.5)) + dim (2 - 0.5^20), for k from 0 to 20.

    Cubing a point of the unit circle triples its angle, which spares 20 cosines of huge arguments.
    """
    turn = exp(2j * pi * (x + 0.5))
    waves = turn.real.copy()
    for k in range(1, 21):
        turn *= turn * turn
        waves += 0.5**k * turn.real
    return total(waves + (2 - 0.5**20))


def whitley(x: Array) -> Array:
    return np.sum([total(griewank_term(100 * (x**2 - line) ** 2 + (1 - line) ** 2)) for line in x], axis=0)


def xin_she_yang_3(x: Array) -> Array:
    return exp(-total(power(x / 15, 10))) - 2 * exp(-squares(x)) * product(cos(x) ** 2)


def xin_she_yang_4(x: Array) -> Array:
    return (squares(sin(x)) - exp(-squares(x))) * exp(-(total(sin(sqrt(abs(x)))) ** 2))


def zakharov(x: Array) -> Array:
    t = total(index(x) * x) / 2
    return squares(x) + t**2 + power(t, 4)


def zero_sum(x: Array) -> Array:
    return np.where(total(x) == 0, 0.0, 1 + sqrt(10_000 * abs(total(x))))
