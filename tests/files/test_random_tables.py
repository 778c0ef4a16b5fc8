"""Random tables in random dialects and layouts read back the same. Damaged ones may be refused instead."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from elahpc.errors import InputError

DIALECTS = [(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", "."), ("|", "."), (" ", ".")]
COCO_HEADER = "% f evaluations | g evaluations | best - Fopt (7.9e+01) | measured fitness | best | x1 | x2..."


def random_sample(random):
    """(rows, variables + 1), with y last, in numbers of up to seven digits."""
    rows, dim = random.integers(25, 60), random.integers(2, 5)
    unit = random.random((rows, dim))
    numbers = np.c_[unit - random.choice([0, 0.5]), np.exp(3 * unit.mean(axis=1)) ** 2]
    scaled = numbers * 10.0 ** random.integers(-3, 5, dim + 1)
    return np.char.mod("%.7g", scaled).astype(float)


def framed(layout, numbers, random):
    x, y, count = numbers[:, :-1], numbers[:, -1], np.arange(1, len(numbers) + 1)
    seconds = random.lognormal(size=len(y)).round(4)
    before, prefix, after = {
        "plain": ({}, "knob_", {"y": y}),
        "logged": ({"run": count, "loss": y}, "knob_", {"wall_time": seconds, "status": "ok"}),
        "Optuna": ({"number": count, "value": y}, "params_", {"user_attrs_s": seconds, "state": "COMPLETE"}),
        "scikit-learn": (
            {"mean_fit_time": seconds},
            "param_",
            {"mean_test_score": y, "std_test_score": y / 8},
        ),
        "Ray Tune": ({"score": y, "time_total_s": seconds}, "config/", {"trial_id": count}),
        "IOHprofiler": ({"evaluations": count, "raw_y": y}, "x", {}),
        "COCO": ({"calls": count, "g": 0, "gap": seconds, "y": y, "best": y.min()}, "x", {}),
    }[layout]
    return pd.DataFrame(before | {f"{prefix}{at}": column for at, column in enumerate(x.T)} | after)


def damaged(lines, separator, random):
    """One row of numbers is harmed. No harm turns a number into another, which no reader could notice."""
    at = random.integers(1, len(lines))
    fields = lines[at].split(separator)
    place, harm = random.integers(len(fields)), random.integers(7)
    fields[place : place + 1] = [
        [],
        [""],
        [fields[place] + "x7"],
        ["oops"],
        ['"' + fields[place].strip('"')],
        [fields[place]] * 2,
        ["#DIV/0!"],
    ][harm]
    return [*lines[:at], separator.join(fields), *lines[at + 1 :]]


def as_text(layout, frame, is_damaged, random):
    separator, decimal = (" ", ".") if layout == "COCO" else DIALECTS[random.integers(len(DIALECTS))]
    quoting = 0 if layout == "COCO" else int(random.integers(2))
    lines = frame.to_csv(sep=separator, decimal=decimal, index=False, quoting=quoting).splitlines()
    lines[0] = COCO_HEADER if layout == "COCO" else lines[0]
    lines = damaged(lines, separator, random) if is_damaged else lines
    title = [[], ["# second try"], ["Runs of March", ""]][random.integers(3)]
    text = random.choice(["\n", "\r\n"]).join([*title, *lines, ""])
    return text.encode(random.choice(["utf-8", "utf-8-sig", "utf-16"]))


def as_binary(frame, numbers, random):
    write = [
        lambda file: frame.to_excel(file, index=False),
        frame.to_parquet,
        lambda file: np.savez(file, X=numbers[:, :-1], y=numbers[:, -1]),
        lambda file: savemat(file, {"X": numbers[:, :-1], "y": numbers[:, -1]}),
    ][random.integers(4)]
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def check(read, seed):
    random = np.random.default_rng(seed)
    numbers, is_damaged = random_sample(random), seed % 2
    layout = random.choice(["plain", "logged", "Optuna", "scikit-learn", "Ray Tune", "IOHprofiler", "COCO"])
    frame = framed(layout, numbers, random)
    if layout == "COCO" or random.random() < 0.8:
        content = as_text(layout, frame, is_damaged, random)
    else:
        content = as_binary(frame, numbers, random)
        content = content[: random.integers(len(content))] if is_damaged else content
    try:
        found = read(gzip.compress(content) if random.random() < 0.1 else content)
    except InputError as error:
        assert is_damaged, f"seed {seed}: {error}"
        return
    got = np.column_stack([found.x, found.y]).astype(float)
    # A harmed row may be skipped or have gaps. Every number that is read stands in its own row and column.
    got = got[~np.isnan(got[:, -1])]
    assert got.shape[1] == numbers.shape[1] and len(numbers) - is_damaged <= len(got), f"seed {seed}"
    rows = [numbers[:, -1].tolist().index(y) if y in numbers[:, -1] else -1 for y in got[:, -1]]
    assert np.all(np.diff(rows) > 0) and np.isnan(got).sum() <= is_damaged, f"seed {seed}"
    np.testing.assert_array_equal(np.where(np.isnan(got), numbers[rows], got), numbers[rows], f"seed {seed}")


@pytest.mark.parametrize(
    "seeds", [range(240), pytest.param(range(240, 3000), marks=pytest.mark.slow)], ids=str
)
def test_a_table_reads_back_the_same_or_is_refused(read, seeds):
    for seed in seeds:
        check(read, seed)
