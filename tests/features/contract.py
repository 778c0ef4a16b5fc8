"""What every family must do. Each check takes a family, and fails with the names of the features at fault."""

import pickle
import warnings
from dataclasses import replace
from functools import cache

import numpy as np

import elahpc
from elahpc.features.batch import Batch
from elahpc.features.catalogue import FAMILIES, SET_SOURCES
from elahpc.features.constraints import Constraints
from elahpc.features.grid.chain import ChainFamily
from elahpc.features.reasons import Reason
from elahpc.features.sample import Sample
from elahpc.features.selection import Selection, Vectors
from elahpc.profiling.calibration import calibration_of
from elahpc.profiling.error_bars import intervals, resampled_features, standard_errors
from elahpc.sampling.designs import draw_design
from elahpc.sampling.halves import halves, three_quarters


def with_each_option(family):
    """The family as it is, and with each example of each of its options."""
    options = family.options().items()
    return [
        family,
        *(type(family)(**{key: value}) for key, field in options for value in field.examples or ()),
    ]


OF_SAMPLES = [family for family in FAMILIES.values() if "function" not in family.needs]
"""The others have a contract of their own, in test_evaluating.py."""
EVERY_FAMILY = [variant for family in OF_SAMPLES for variant in with_each_option(family)]


def title(family):
    return f"{family.name} {family.changed_keys() or ''}"[:60]


def selection_of(family):
    return Selection(names := tuple(feature.name for feature in family.features()), (family,) * len(names))


def with_inputs(sample, selection):
    """With objectives and a constraint, if they are needed, which no power of two on a variable changes."""
    if not any(family.needs for family in selection.families):
        return sample
    digits = np.frexp(sample.x)[0]
    others = [digits[:, 0] - digits[:, -1] ** 2, digits[:, -1]][: 2 if digits.shape[1] == 4 else 1]
    return replace(
        sample,
        objectives=tuple(np.column_stack([y, *others]) for y in sample.y),
        constraints=(Constraints(np.column_stack([digits[:, 0] - 0.6, -0.8 - digits[:, -1]])),)
        * len(sample.y),
    )


def computed(selection, x, y, counts=None, action="error", **settings):
    """Values and reasons, (features, problems), and by replicate if `counts` has several.

    The family may neither warn nor change the sample."""
    sample = Sample(
        np.array(x, float), np.array(y, float, ndmin=2), np.column_stack([x.min(0), x.max(0)]) * 1.0
    )
    sample = with_inputs(replace(sample, **settings.pop("sample", {})), selection)
    kept = sample.x.copy(), sample.y.copy()
    with warnings.catch_warnings(action=action):
        counts = np.array(np.ones(len(x)) if counts is None else counts, np.uint8)
        many = counts.reshape(-1, len(x))
        numbers = settings.pop("numbers", range(-1, len(many) - 1))
        values, reasons, messages = selection.compute(Batch(sample, many, numbers, **{"seed": 7} | settings))
    assert np.array_equal(sample.x, kept[0]) and np.array_equal(sample.y, kept[1]), "it changed its sample"
    return (
        Vectors(values, reasons, messages)
        if counts.ndim == 2
        else Vectors(values[..., 0], reasons[..., 0], messages)
    )


def landscapes(rows=150, dim=3):
    """X in [-5, 5], and five y: smooth, rugged and heavy-tailed; then stepped, and with a plateau."""
    x = np.random.default_rng(rows).uniform(-5, 5, (rows, dim))
    bowl = np.sum((x - 1) ** 2 * np.arange(1, dim + 1), axis=1) + x[:, 0] * x[:, -1]
    return x, np.array(
        [
            bowl,
            bowl + 40 * np.sin(3 * x).sum(axis=1),
            np.exp(bowl / 40),
            np.floor(bowl / 9),
            np.maximum(bowl, np.median(bowl)),
        ]
    )


def differ(first, second, rtol=1e-7):
    """By feature: whether any problem's value differs."""
    return ~np.isclose(first, second, rtol=rtol, atol=1e-10, equal_nan=True).all(axis=1)


def assert_none(selection, at_fault, what):
    assert not np.any(at_fault), f"{what}: {np.array(selection.names)[np.array(at_fault)].tolist()}"


def check_declarations(family):
    assert pickle.loads(pickle.dumps(family)) == family == type(family)(**family.changed_keys())
    assert all(field.description and field.examples for field in family.options().values())
    assert all(set(feature.sets) <= set(SET_SOURCES) for feature in family.features()), "unknown set"
    small, large = (selection_of(family).cost(rows, 5) for rows in (500, 50_000))
    assert min(small) >= 0 and 0 < sum(small[:3]) < sum(large[:3]) < np.inf, (
        "the cost must grow with the rows"
    )


def check_counts_equal_repeated_rows(family):
    selection, unit = selection_of(family), np.random.default_rng(0).random((240, 3))
    counts = np.bincount(np.random.default_rng(1).integers(240, size=240), minlength=240)
    for scale_y in ("none", "minmax"):
        for low, high in ((-5.0, 5.0), (0.0, 300.0)):
            x, box = low + unit * (high - low), {"bounds": np.array([[low, high]] * 3)}
            y = np.array([np.sum(x**2 + np.sin(x), axis=1), np.floor(np.abs(x - 1).sum(axis=1) / high * 9)])
            counted = computed(selection, x, y, counts, scale_y=scale_y, sample=box | {"unit": unit})
            repeated = computed(
                selection, x.repeat(counts, 0), y.repeat(counts, 1), scale_y=scale_y, sample=box
            )
            assert_none(selection, differ(counted.values, repeated.values, 1e-8), "counts are not repeats")


def check_values_do_not_depend_on_their_company(family):
    selection, (x, y) = selection_of(family), landscapes()
    together = computed(selection, x, np.vstack([y, np.ones(len(x))])).values[:, : len(y)]
    alone = np.hstack([computed(selection, x, row).values for row in y])
    assert_none(selection, differ(together, alone, 1e-10), "depends on the other y")
    singly = np.vstack([computed(selection.only([name]), x, y[:2]).values for name in selection.names])
    assert_none(selection, differ(together[:, :2], singly, 1e-10), "depends on the other features")


def check_problems_on_one_design_share_work_and_keep_their_values(family):
    selection, unit = selection_of(family), np.random.default_rng(0).random((120, 3))
    counts, batches = resamples(120, 3).astype(np.uint8), []
    for low, high in ((-5.0, 5.0), (0.0, 300.0)):
        x = low + unit * (high - low)
        sample = Sample(x, np.sum(x**2 + np.sin(x), axis=1)[None], np.array([[low, high]] * 3), unit)
        batches.append(Batch(with_inputs(sample, selection), counts, range(3)))
    for batch, together in zip(batches, selection.compute_together(batches), strict=True):
        alone = selection.compute(batch).values[:, 0]
        assert_none(selection, differ(together.values[:, 0], alone, 1e-10), "depends on the other boxes")


def resamples(rows, count):
    random = np.random.default_rng(count)
    return np.array([np.bincount(random.integers(rows, size=rows), minlength=rows) for _ in range(count)])


def check_a_batch_equals_its_replicates_spelled_out(family):
    """Some lack the one row that sets the scale of y or of a variable, or nearly all rows."""
    selection, (x, y) = selection_of(family), landscapes(60)
    rare = np.arange(60) == 7
    y = np.vstack(
        [y, y[0] + 1e12, np.where(rare, 1e200, y[0]), rare, np.where(np.arange(60) < 29, 1e9, y[1])]
    )
    counts = np.vstack(
        [resamples(60, 28), np.tri(60)[[0, 1, 11, 40]], np.arange(60) > 28, np.ones(60)]
    ).astype(int)
    far = np.roll(rare, 1)
    for first, scale_y in ((x[:, 0], "none"), (np.where(far, 1e4, x[:, 0]), "minmax"), (far, "none")):
        points = np.column_stack([first, x[:, 1:]])
        settings = {"scale_y": scale_y, "sample": {"bounds": np.array([[-5.0, 1e4]] * 3)}}
        batch = computed(selection, points, y, counts, **settings)
        for index in [*range(0, 28, 5), *range(28, len(counts))]:
            rows = np.repeat(np.arange(60), counts[index])
            alone = computed(selection, points[rows], y[:, rows], numbers=[index - 1], **settings)
            few = (
                np.count_nonzero(counts[index]) < len(rows) and family.name == "ela_meta"
            )  # it knows repeats
            same = (batch.reasons[..., index] == Reason.TOO_FEW_ROWS) & few
            wrong = differ(np.where(same, alone.values, batch.values[..., index]), alone.values)
            assert_none(selection, wrong, f"replicate {index} depends on its batch")
            assert_none(
                selection, ((batch.reasons[..., index] != alone.reasons) & ~same).any(axis=1), "reason"
            )


def check_units(family):
    """Nothing but what is declared changes a value. With the default options, what is declared does."""
    features, (x, y), both_ways = family.features(), landscapes(), family.has_default_options
    y, tied = y[:3], y[3:]
    if isinstance(family, ChainFamily):  # it needs many attractors for anything to change
        family, (x, _) = family.model_copy(update={"blocks": 9}), landscapes(1500)
        y, tied = (
            np.exp(np.random.default_rng(0).normal(size=(5, len(x)))),
            np.floor(np.abs(x.T[:1] * x[:, 1])),
        )
    selection = selection_of(family)

    def moved(y, *others):
        plain = computed(selection, x, y).values
        return np.any([differ(computed(selection, *other).values, plain) for other in others], axis=0)

    factors = (2.0**-23, 64, 2.0**70)
    by_offset = np.all([moved(row, (x, row + 64)) for row in y], axis=0)  # once may be a count's rounding
    by_order = moved(y, (x, np.arcsinh(y)), (x, y**5), (x, y / 2**20))
    for what, found, declared in (
        ("units", moved(y, *((x * k, y) for k in factors)), ["x" in f.units for f in features]),
        ("units", moved(y, *((x, y * k) for k in factors)) | by_offset, ["y" in f.units for f in features]),
        (
            "mixes_units",
            moved(y, *((x * [k, 1, 1], y) for k in (2**-10, 16, 2**20))),
            [f.mixes_units for f in features],
        ),
        ("uses_size_of_y", by_order, [f.uses_size_of_y for f in features]),
    ):
        # The smallest basin of a chain may well stay as it is.
        is_exact = both_ways and not (what == "uses_size_of_y" and isinstance(family, ChainFamily))
        assert_none(selection, found != declared if is_exact else found > declared, f"wrong {what}")
    with_ties = moved(tied, *((x * k, tied) for k in factors)) & ["x" not in f.units for f in features]
    assert_none(selection, with_ties != [bool(f.units_with_ties) for f in features], "wrong units_with_ties")


def check_raw_y_and_logarithms(family):
    selection, features, (x, y) = selection_of(family), family.features(), landscapes()
    plain, scaled = (computed(selection, x, y, scale_y=scaling).values for scaling in ("none", "minmax"))
    by_hand = computed(selection, x, (y - y.min(1, keepdims=True)) / np.ptp(y, axis=1, keepdims=True)).values
    expected = np.where([[feature.takes_raw_y] for feature in features], plain, by_hand)
    assert_none(selection, differ(scaled, expected), "wrong takes_raw_y")
    with np.errstate(all="ignore"):
        shifts = computed(selection, x, y[:2] * 1000).values - plain[:, :2]
    for base in {2, np.e, 10} | {feature.log_base for feature in features if feature.log_base}:
        is_logarithm = np.isclose(shifts, np.log(1000) / np.log(base), atol=0.03).all(axis=1)
        assert_none(selection, is_logarithm != [f.log_base == base for f in features], "wrong log_base")


def awkward_samples():
    for seed in range(80):
        random, levels = np.random.default_rng(seed), [1, 2, 3, 1000]
        rows, dim = random.choice([2, 3, 4, 5, 10, 11, 21, 40, 90]), random.integers(1, 5)
        x = random.integers(random.choice(levels), size=(rows, dim))
        y = [random.integers(count, size=rows) for count in levels]
        yield x, [*y, np.arange(rows) % 2, x.sum(axis=1), random.standard_cauchy(rows) ** 3]
    yield landscapes()


def check_values_are_in_range_or_nan_with_a_reason(family):
    selection = selection_of(family)
    low, high = np.array([feature.range for feature in family.features()]).T[..., None]
    for x, y in awkward_samples():
        values, reasons, _ = computed(selection, x, y)
        assert_none(selection, (np.isnan(values) != (reasons > 0)).any(axis=1), "NaN and reason disagree")
        assert_none(selection, (reasons == Reason.UNDEFINED).any(axis=1), "NaN without a reason of its own")
        assert_none(selection, ((values < low - 1e-12) | (values > high + 1e-12)).any(axis=1), "out of range")


@cache
def fresh_sample(number):
    x = 10 * draw_design("lhs", 300, 4, 1, number) - 5
    y = np.array([elahpc.problem(f"bbob.f{function:02}", 4, 2)(x) for function in range(1, 25, 2)])
    objectives, constraints = tuple(np.stack([y, np.roll(y, 1, axis=0)], axis=2)), []
    for shift in np.linspace(-2, 2, len(y)):
        constraints.append(
            Constraints(np.column_stack([x[:, 0] * x[:, 1] - 2, np.sin(x.sum(axis=1) / 2 + shift)]))
        )
    return Batch.whole(
        Sample(x, y, np.full((4, 2), (-5.0, 5.0)), None, None, objectives, tuple(constraints)), number
    )


@cache
def measured_error_bars(family):
    """By feature: the median of standard error over true spread, and the coverage. Masked if it is constant.

    The truth comes from 40 fresh samples of 12 functions, of which four get error bars; sixteen if there
    are so few features that chance would decide.
    """
    selection, ratios, covered = selection_of(family), [], []
    wholes = list(map(fresh_sample, range(40)))
    fresh = np.ma.masked_invalid([selection.compute(whole).values.T[0] for whole in wholes])
    mean, spread = fresh.mean(axis=0), fresh.std(axis=0, ddof=1)
    spread = np.ma.masked_less_equal(spread, 1e-9 * np.abs(mean))
    in_steps = [feature.noise == "cells" for feature in family.features()]  # these may go without a bar
    for number in range(4 if spread.count(axis=0).astype(bool).sum() > 2 else 16):
        whole, values = wholes[number], fresh[number].filled(np.nan)

        def resampled(names, subsamples=three_quarters, whole=whole):
            counts = subsamples(whole.sample.x, 20, whole.seed)
            return resampled_features(whole, selection.only(names), counts, 20)

        errors = standard_errors(selection, values, resampled(selection.names, halves), resampled)
        low, high = intervals(selection, values, errors, 20, len(whole.sample.x))
        ratios.append(np.ma.masked_invalid(errors / spread))
        covered.append(
            np.ma.array((low <= mean) & (mean <= high), mask=spread.mask | (np.isnan(errors) & in_steps))
        )
    return np.ma.median(np.ma.vstack(ratios), axis=0), np.ma.vstack(covered).mean(axis=0)


def check_error_bars_match_fresh_samples(family):
    """Noise from pairs that is declared as from rows gives a ratio of 1.2 or more."""
    ratios, coverage = measured_error_bars(family)
    if all(feature.design_only for feature in family.features()) and not ratios.count():
        return  # on real variables they are constants
    assert 0.8 <= np.ma.median(ratios) <= 1.15, f"wrong noise: error bars are {ratios} times the true spread"
    says_so = calibration_of(selection_of(family))["holds"].eq(False).to_numpy()  # in its note
    assert np.ma.filled(coverage[~says_so].mean(), 1) >= 0.85, f"intervals cover {coverage}"
