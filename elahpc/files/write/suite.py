"""A chosen suite as a study file."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
import tomli_w

from elahpc.analysis.results.opening import Results
from elahpc.analysis.results.sources import PROBLEM

_HEADER = "# Chosen by `elahpc suite`. Your own modules must lie beside this file or in the working folder.\n"


def write_suite_files(folder: Path, results: Results, choice: Mapping[str, pd.DataFrame]) -> None:
    """Write suite.toml, and test_suite.toml if there is one, with the settings of the first store."""
    studies = {number: source.store.study for number, source in enumerate(results.sources) if source.store}
    dim, n = (int(choice["settings"].at[0, axis]) for axis in ("dim", "n"))
    samples = results.select(dim=[dim], n=[n]).samples
    for role, suite in choice["suite"].groupby("role"):
        entries = [
            group.plain()
            for number, problems in samples.merge(suite[PROBLEM]).groupby("source")
            for group in studies[number].problems.groups_for(
                problems[PROBLEM].itertuples(index=False, name=None)
            )
        ]
        keys = studies[0].keys | {"dims": [dim], "n": [n], "problems": entries}
        (folder / f"{role}.toml").write_text(_HEADER + tomli_w.dumps(keys), encoding="utf-8")
