import json
import math
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import elahpc
from benchmarks import plain_munoz
from elahpc.features.batch import Batch
from elahpc.features.requests import select_features
from elahpc.features.sample import Sample
from tests.features.munoz_cases import CASES, case

DATA = Path(__file__).parents[1] / "data" / "munoz"
BASELINE = json.loads((DATA / "baseline.json").read_text())
FITS = ["r2_l", "r2_li", "r2_q", "r2_qi", "beta_min", "beta_max", "cn"]


def resampled(x, y, counts, features="munoz2021"):
    selection = select_features(features)
    sample = Sample(x, np.atleast_2d(y), np.tile([-5.0, 5.0], (x.shape[1], 1)))
    return dict(
        zip(
            selection.names,
            selection.compute(Batch(sample, counts.astype(np.uint8)[None], [0])).values.flat,
            strict=True,
        )
    )


def close_to(expected):
    return pytest.approx(expected, rel=1e-8, abs=1e-8, nan_ok=True)


@pytest.mark.parametrize(("function", "dim", "rows"), CASES)
def test_samples_and_resamples_equal_the_baseline(function, dim, rows):
    x, y, counts = case(function, dim, rows)
    expected = BASELINE[f"f{function}_d{dim}_n{rows}"]
    noise = {"cn": math.nan} if function == 5 else {}  # a linear function has no curvature to compare
    assert resampled(x, y, np.ones(rows, dtype=np.int64)) == close_to(expected["sample"] | noise)
    assert resampled(x, y, counts) == close_to(expected["resample"] | noise)


def test_the_plain_twin_equals_the_baseline():
    x, y, counts = case(7, 5, 890)
    rows = np.repeat(np.arange(890), counts)
    assert plain_munoz.features(x[rows], y[rows]) == close_to(BASELINE["f7_d5_n890"]["resample"])


@settings(max_examples=150)
@given(st.integers(0, 2**32), st.integers(1, 6), st.integers(4, 300), st.sampled_from([2, 5, 40, 10**9]))
def test_entropies_equal_the_twin_however_many_values_tie(seed, dim, rows, levels):
    random = np.random.default_rng(seed)
    x, y = (random.integers(levels, size=shape) / levels for shape in ((rows, dim), rows))
    y[:2] = 0, 7
    counts = random.integers(4, size=rows)
    counts[:2] = 1
    taken = np.repeat(np.arange(rows), counts)
    found, of_y = resampled(x, y, counts, "information"), plain_munoz.entropy(y[taken])
    assert found["entropy"] == close_to(of_y)
    if abs(of_y) > 1e-6:
        singles = [plain_munoz.significance(x[taken], y[taken], (v,), of_y) for v in range(dim)]
        assert found["xi_1"] == close_to(np.mean(singles))
        assert found["xi_d"] == close_to(plain_munoz.significance(x[taken], y[taken], range(dim), of_y))


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.integers(2, 5), st.integers(80, 400))
def test_a_vector_of_counts_equals_the_twin_on_the_rows_spelled_out(seed, dim, rows):
    random = np.random.default_rng(seed)
    x = random.uniform(-5, 5, (rows, dim))
    y = np.round(np.sum(np.sin(x) + random.random(dim) * x**2, axis=1), random.integers(3))
    counts = np.bincount(random.integers(rows, size=rows), minlength=rows)
    taken = np.repeat(np.arange(rows), counts)
    levels = {
        f"dispersion_{percent:02}": plain_munoz.dispersion(x[taken], y[taken], percent, 10 * math.sqrt(dim))
        for percent in (2, 5, 7, 10, 20, 50)
    }
    found = resampled(x, y, counts, ["munoz2021", "dispersion_levels"])
    assert found == close_to(plain_munoz.features(x[taken], y[taken]) | levels)


def test_a_large_offset_leaves_the_fits_as_those_of_centred_data():
    x, y, _ = case(21, 4, 600)
    far_x, far_y = x + 1e7, y + 1e9
    centred = plain_munoz.features(far_x - 1e7, far_y - 1e9)
    found = elahpc.compute_features(far_x, far_y, FITS)
    assert found.to_dict() == close_to({name: centred[name] for name in FITS})


def test_the_papers_minima_and_maxima_lie_within_sampling_error():
    ranges = json.loads((DATA / "paper_ranges.json").read_text())
    bbob = {
        "suite": "bbob",
        "functions": [int(name[1:]) for name in ranges["fdc"]],
        "instances": range(1, 16),
    }
    fresh = {"scheme": "independent", "count": 16}
    study = elahpc.Study(features=list(ranges), dims=2, n=1000, replicates=fresh, problems=bbob)
    ours = elahpc.dataset(study, chunks={"function": -1}).compute(scheduler="sync").squeeze()
    errors = []
    for name, table in ranges.items():
        for function, printed in table.items():
            values = ours[name].sel(function=f"bbob.f{int(function[1:]):02}")
            values = values.clip(min=0) if name.startswith("r2") else values  # the paper prints none below 0
            for figure, extreme in zip(
                printed, (values.min("instance"), values.max("instance")), strict=True
            ):
                errors.append(abs(figure - extreme.mean()) / math.hypot(extreme.std(), 5e-4))  # 3 decimals
    assert len(errors) == 220
    assert np.mean(np.array(errors) < 2) > 0.9
    assert max(errors) < 4.5


def test_a_badly_conditioned_model_equals_the_fit_by_singular_values():
    """With 211 terms on 230 rows, the normal equations alone would lose half of the digits."""
    x = np.random.default_rng(0).uniform(-5, 5, (230, 10))
    y, bases = np.sin(x).sum(axis=1), np.hstack([x, x**2]).T
    matrix = np.array([np.ones(230), *bases, *(a * b for a, b in combinations(bases, 2))]).T
    residual = y - matrix @ np.linalg.lstsq(matrix, y)[0]
    found = elahpc.compute_features(x, y, "ela_meta.quad_w_interact.adj_r2").item()
    assert found == pytest.approx(1 - residual @ residual / (230 - 211) / y.var(ddof=1), rel=1e-11)
