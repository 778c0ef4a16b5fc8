"""How often `explain`, `importance` and `compare` are right where the truth is known.

    python -m benchmarks.answers [--write] [--workers N]

Each case is kept in build/answers, so that a run can be resumed. Delete that folder after changing a method.
With --write, the tables of docs/answers.md are replaced.
"""

import argparse
import json
import re
import warnings
import zlib
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import elahpc
from benchmarks.error_bars import markdown, write_tables
from benchmarks.known_landscapes import FAMILIES, Known, design, in_other_units, total_shares
from elahpc.features.user_input.user_sample import UserSample
from elahpc.profiling.answers.conditioning import ALONG_THE_AXES
from elahpc.profiling.answers.explanation import QUESTIONS, Explanation
from elahpc.profiling.preparation import Treatment, prepare

PAGE = Path(__file__).parents[1] / "docs" / "answers.md"
CACHE = Path("build/answers")
DIMS, PER_VARIABLE = (2, 3, 5, 10, 20), (25, 50, 100, 250)
NOISE = (0.02, 0.2)  # of the standard deviation of y
NOISES = ("normal", "lognormal", "dice")

Record = dict[str, Any]


def _noisy(y: np.ndarray, share: float, random: np.random.Generator) -> np.ndarray:
    return y + share * y.std() * random.normal(size=len(y))


def _noise_share(is_noisy: bool, random: np.random.Generator) -> float:
    return is_noisy * float(np.exp(random.uniform(*np.log(NOISE))))


def _explained(x: Any, random: np.random.Generator, y: Any = None, **arguments: Any) -> Explanation:
    """As `explain` and `importance` would, but with one fit of the models for both."""
    x, y = (in_other_units(one, random) if isinstance(one, np.ndarray) else one for one in (x, y))
    return Explanation(prepare(UserSample.of(x, y, **arguments), Treatment()), 1)


def _answers(found: Explanation, truth: dict[str, str]) -> Record:
    return {
        "truth": truth,
        "answers": found.answers["answer"].to_dict(),
        "evidence": found.answers["evidence"].to_dict(),
    }


def _shares(found: Explanation, truth: np.ndarray) -> Record:
    table = found.shares["y"]
    if table["total"].isna().any():
        return {"covered": None}
    covered = (table["low"] <= truth + 1e-9) & (truth <= table["high"] + 1e-9)
    return {
        "covered": covered.mean(),
        "error": (table["total"] - truth).abs().max(),
        "width": (table["high"] - table["low"]).mean(),
    }


def _details(known: Known, found: Explanation) -> dict[str, bool]:
    """Whether what a right answer names is right too."""
    answers, evidence, right = found.answers["answer"], found.answers["evidence"], {}
    if known.pairs and answers["separable"] == "no":
        named = {
            (int(one) - 1, int(other) - 1)
            for one, other in re.findall(r"x(\d+) with x(\d+)", evidence["separable"])
        }
        right["Pairs that interact"] = bool(named) and named <= known.pairs
    if known.along_the_axes is not None and answers["ill_conditioned"] == "yes":
        right["Along the axes or rotated"] = (
            ALONG_THE_AXES in evidence["ill_conditioned"]
        ) == known.along_the_axes
    if known.bounds and answers["best_at_bound"] == "yes":
        named_bounds = re.findall(r"x(\d+) \((\w+)\)", evidence["best_at_bound"].partition("perhaps")[0])
        right["Variables and sides at a bound"] = {
            (int(at) - 1, side) for at, side in named_bounds
        } <= known.bounds
    return right


def landscape(random: np.random.Generator, family: str, dim: int, per: int, noisy: bool) -> Record:
    known, u = FAMILIES[family](dim, random), design(per * dim, dim, random, random.random() < 0.5)
    found = _explained(u, random, _noisy(known.function(u), _noise_share(noisy, random), random))
    shares = _shares(found, total_shares(known.function, dim))
    return _answers(found, known.answers) | shares | {"details": _details(known, found)}


def noise(random: np.random.Generator, family: str, dim: int, per: int, noisy: bool) -> Record:
    """`noisy` only doubles the cases."""
    y = {
        "normal": random.normal,
        "lognormal": random.lognormal,
        "dice": lambda size: random.integers(6, size=size),
    }
    found = _explained(design(per * dim, dim, random, noisy), random, y[family](size=per * dim).astype(float))
    return _answers(found, {}) | {"has_shares": bool(found.shares["y"]["total"].notna().any())}


def mixed(random: np.random.Generator, family: str, dim: int, per: int, noisy: bool) -> Record:
    """Variables are in turn labels, real and integer. Each label stands for a random value."""
    function, kinds = FAMILIES[family](dim, random).function, np.arange(dim) % 3
    values, counts = random.random((dim, 4)), np.array([4, 0, 7])[kinds]

    def on_levels(u: np.ndarray) -> np.ndarray:
        cells = (u * counts).astype(int)
        labelled = values[np.arange(dim), cells % 4]
        return function(np.select([kinds == 0, kinds == 2], [labelled, cells / 6], u))

    u = design(per * dim, dim, random, random.random() < 0.5)
    x = pd.DataFrame(np.where(kinds == 1, u, np.floor(u * counts))).add_prefix("x")
    declared = {
        f"x{at}": [{"choices": [0, 1, 2, 3]}, {}, {"integer": True}][kind] for at, kind in enumerate(kinds)
    }
    found = _explained(
        x, random, _noisy(on_levels(u), _noise_share(noisy, random), random), variables=declared
    )
    return _shares(found, total_shares(on_levels, dim))


def trade_off(random: np.random.Generator, family: str, dim: int, per: int, noisy: bool) -> Record:
    """Two objectives with their best at one point or far apart; and a ball that holds that point or not."""
    u, share = design(per * dim, dim, random, random.random() < 0.5), _noise_share(noisy, random)
    best = random.uniform(0.25, 0.35, dim)
    first = np.log(np.cosh(2.5 * (u - best))) @ random.uniform(1, 3, dim)
    other = np.sum((u - (1 - best if family == "yes" else best)) ** 2, axis=1)
    objectives = np.column_stack([_noisy(y, share, random) for y in (first, other)])
    conflict = _explained(u, random, objectives=in_other_units(objectives, random))
    ball = other - min(np.median(other), np.sum((1 - 2 * best) ** 2) / 2)
    binding = _explained(u, random, objectives[:, 0], constraints=ball * 10 ** random.uniform(-6, 6))
    answers = {
        "objectives_conflict": conflict.answers.at["objectives_conflict", "answer"],
        "constraint_binds": binding.answers.at["constraint_binds", "answer"],
    }
    return {"truth": dict.fromkeys(answers, family), "answers": answers}


def pair(random: np.random.Generator, family: str, dim: int, per: int, noisy: bool) -> Record:
    """Two samples of one function, in other units and sizes; and the first against another family's."""
    function, share, stratified = (
        FAMILIES[family](dim, random).function,
        _noise_share(noisy, random),
        random.random() < 0.5,
    )
    other = FAMILIES[random.choice([name for name in FAMILIES if name != family])](dim, random).function
    samples = []
    for own, rows in (
        (function, per * dim),
        (function, per * dim * random.choice([1, 1.5, 2])),
        (other, per * dim),
    ):
        u = design(int(rows), dim, random, stratified)
        samples.append((in_other_units(u, random), in_other_units(_noisy(own(u), share, random), random)))
    same = elahpc.compare(*samples[:2])
    found = {
        "same": bool(same["differs"].any()),
        "warned": any("in kind" in text for text in same.attrs["warnings"]),
    }
    return found | ({} if noisy else {"other": bool(elahpc.compare(*samples[::2])["differs"].any())})


STUDIES: dict[Callable[..., Record], tuple[Any, ...]] = {
    landscape: (FAMILIES, DIMS, PER_VARIABLE),
    noise: (NOISES, DIMS, PER_VARIABLE[:3]),
    mixed: (("log_cosh", "springs", "power_law", "pits", "double_wells"), DIMS[1:4], PER_VARIABLE[:3]),
    trade_off: (("yes", "no"), DIMS[:4], PER_VARIABLE),
    pair: (FAMILIES, DIMS, (25, 100)),
}


def _case(key: tuple[Any, ...]) -> Record:
    study, *arguments = key
    name = "-".join(map(str, [study.__name__, *arguments]))
    if not (file := CACHE / f"{name}.json").exists():
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            record = study(np.random.default_rng(zlib.crc32(name.encode())), *arguments)
        file.with_suffix(".part").write_text(json.dumps(record))
        file.with_suffix(".part").replace(file)
    columns = ("study", "family", "dim", "per", "noisy")
    return dict(zip(columns, [study.__name__, *arguments], strict=True)) | json.loads(file.read_text())


def _share(hits: pd.Series) -> str:
    return f"{100 * hits.astype(float).mean():.1f} % of {len(hits):,}"


def tables(cases: pd.DataFrame) -> dict[str, str]:
    of = dict(iter(cases.groupby("study")))
    asked = pd.DataFrame(
        [
            (question, case.answers[question], truth, case.dim, case.per, case.noisy)
            for case in pd.concat([of["landscape"], of["trade_off"]]).itertuples()
            for question, truth in case.truth.items()
        ],
        columns=["question", "answer", "truth", "dim", "per", "noisy"],
    )
    questions = {}
    for question in (*QUESTIONS, "constraint_binds", "objectives_conflict"):
        own = asked[asked["question"] == question].assign(given=lambda own: own["answer"] != "unknown")
        given, ample = own[own["given"]], own[(own["dim"] <= 5) & (own["per"] >= 100)]
        questions[f"`{question}`"] = {
            "Wrong": _share(given["answer"] != given["truth"]),
            **{
                f"Wrong, of each {word}": _share(given["truth"][given["answer"] == word] != word)
                for word in ("yes", "no")
            },
            "Given": _share(own["given"]),
            "Given, with ample rows": _share(ample["given"]),
            "The same, with noise": _share(ample["given"][ample["noisy"]]),
        }
    shares = {}
    parts = {"Real variables": of["landscape"], "Mixed variables": of["mixed"]}
    parts |= {f"Real, {per} rows per variable": own for per, own in of["landscape"].groupby("per")}
    for title, own in parts.items():
        given = own.dropna(subset="covered")
        shares[title] = {
            "Numbers given": _share(own["covered"].notna()),
            "Intervals that hold the total": f"{100 * given['covered'].mean():.1f} %",
            "Median width": f"{given['width'].median():.3f}",
            "Median of the largest error": f"{given['error'].median():.3f}",
        }
    details = pd.DataFrame(list(of["landscape"]["details"]))
    structure = [
        any(answer != "unknown" for key, answer in own.items() if key != "rugged")
        for own in of["noise"]["answers"]
    ]
    checks = {f"{title}: named rightly": _share(hits.dropna()) for title, hits in details.items()} | {
        "Pure noise gets an answer to any question but `rugged`": _share(pd.Series(structure)),
        "Pure noise gets shares of the variance": _share(of["noise"]["has_shares"]),
        "`compare` finds a difference between two samples of one function": _share(of["pair"]["same"]),
        "`compare` warns that their designs, which are alike, differ in kind": _share(of["pair"]["warned"]),
    }
    for per, own in of["pair"].groupby("per"):
        checks[f"`compare` finds a difference between two families, at {per} rows per variable"] = _share(
            own["other"].dropna()
        )
    return {
        "questions": markdown(pd.DataFrame(questions).T, "Question"),
        "shares": markdown(pd.DataFrame(shares).T, "Cases"),
        "checks": markdown(pd.Series(checks).to_frame("Share of cases"), "Check"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()
    CACHE.mkdir(parents=True, exist_ok=True)
    keys = [key for study, ranges in STUDIES.items() for key in product([study], *ranges, (False, True))]
    with ProcessPoolExecutor(arguments.workers) as pool:
        found = tables(pd.DataFrame(pool.map(_case, keys)))
    print(*found.values(), sep="\n")
    if arguments.write:
        write_tables(PAGE, found)


if __name__ == "__main__":
    main()
