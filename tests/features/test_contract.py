import os
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from elahpc.features.catalogue import FAMILIES, FEATURES
from elahpc.features.families.moments import Moments
from elahpc.features.family import BatchFamily, Outcome, outcome
from elahpc.features.grid.chain import ChainFamily
from tests.features import contract
from tests.features.without_jit import values_by_family

CHECKS = [check for name, check in vars(contract).items() if name.startswith("check_")]


def applies(check, family):
    """Error bars hold for the default options only. Only a `BatchFamily` has options that see a batch."""
    if family.has_default_options:
        return True
    if check is contract.check_a_batch_equals_its_replicates_spelled_out:
        return isinstance(family, BatchFamily)
    return check is not contract.check_error_bars_match_fresh_samples


@pytest.mark.parametrize(
    ("family", "check"),
    [(family, check) for family in contract.EVERY_FAMILY for check in CHECKS if applies(check, family)],
    ids=lambda item: getattr(item, "__name__", None) or contract.title(item),
)
def test_every_family_keeps_the_contract(family, check):
    check(family)


def test_each_family_has_a_file_of_its_name_and_features_of_its_own():
    assert all(
        type(family).__module__.endswith(f".{name}" if name != "con" else ".constrained")
        and family.name == name
        for name, family in FAMILIES.items()
    )
    assert len(FEATURES) == sum(len(family.features()) for family in FAMILIES.values())


def test_nine_in_ten_error_bars_hold_against_fresh_samples():
    """Those of `gcm` and `bt` are left out: many miss, and say so."""
    families = [family for family in contract.OF_SAMPLES if not isinstance(family, ChainFamily)]
    ratios, coverage = np.ma.hstack([np.ma.array(contract.measured_error_bars(f)) for f in families])
    assert ratios.count() > 80
    assert ((ratios >= 0.67) & (ratios <= 1.5) & (coverage >= 0.85)).mean() >= 0.9


@pytest.mark.slow
def test_every_kernel_gives_the_same_values_with_each_index_checked(tmp_path):
    command = [sys.executable, "-m", "tests.features.without_jit", tmp_path / "found"]
    subprocess.run(
        command, cwd=Path(__file__).parents[2], env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, check=True
    )
    found, never_ran = pickle.loads((tmp_path / "found").read_bytes())
    assert not {name for name in never_ran if name.startswith(("elahpc.kernels", "elahpc.features"))}
    for family, values in values_by_family().items():
        np.testing.assert_allclose(found[family], values, rtol=1e-8, atol=1e-10, err_msg=family)


@pytest.mark.parametrize(
    ("family", "declared", "check"),
    [
        ("nbc", {"noise": "rows"}, contract.check_error_bars_match_fresh_samples),
        ("regression", {"units": ""}, contract.check_units),
        ("moments", {"units": "y"}, contract.check_units),
        ("information", {"units_with_ties": ""}, contract.check_units),
        ("disp", {"mixes_units": False}, contract.check_units),
        ("disp", {"uses_size_of_y": True}, contract.check_units),
        ("information", {"takes_raw_y": False}, contract.check_raw_y_and_logarithms),
        ("ic", {"log_base": None}, contract.check_raw_y_and_logarithms),
        ("moments", {"range": (1, np.inf)}, contract.check_values_are_in_range_or_nan_with_a_reason),
        ("moments", {"sets": ("munoz",)}, contract.check_declarations),
    ],
)
def test_a_false_declaration_is_caught(family, declared, check, monkeypatch):
    features = [replace(feature, **declared) for feature in FAMILIES[family].features()]
    monkeypatch.setattr(type(FAMILIES[family]), "features", lambda self: features)
    monkeypatch.setattr(contract, "measured_error_bars", contract.measured_error_bars.__wrapped__)  # uncached
    with pytest.raises(AssertionError, match=r"wrong|out of range|unknown set"):
        check(FAMILIES[family])


@pytest.mark.parametrize(
    ("compute", "check", "message"),
    [
        (
            lambda r: outcome(r.sample.y[:, r.counts > 0].mean(axis=1)),
            contract.check_counts_equal_repeated_rows,
            "repeats",
        ),
        (
            lambda r: outcome(r.y.mean(axis=1) / r.y.max()),
            contract.check_values_do_not_depend_on_their_company,
            "other y",
        ),
        (
            lambda r: outcome(r.y.mean(axis=1)),
            contract.check_a_batch_equals_its_replicates_spelled_out,
            "batch",
        ),
        (
            lambda r: outcome(r.y[:, 0] * np.nan),
            contract.check_values_are_in_range_or_nan_with_a_reason,
            "reason",
        ),
        (
            lambda r: Outcome(r.y[:, 0] * np.nan, np.uint8(0)),
            contract.check_values_are_in_range_or_nan_with_a_reason,
            "disagree",
        ),
    ],
)
def test_a_faulty_computation_is_caught(compute, check, message, monkeypatch):
    monkeypatch.setattr(
        Moments, "compute", lambda self, batch, names: dict.fromkeys(names, compute(batch.replicate(0)))
    )
    with pytest.raises(AssertionError, match=message):
        check(Moments())
