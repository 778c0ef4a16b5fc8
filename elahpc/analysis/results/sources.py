"""One store, dataset or table of results, in the form that every analysis reads."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

if TYPE_CHECKING:
    from elahpc.store.reading import StoredStudy

PROBLEM = ["function", "instance"]
SAMPLE = [*PROBLEM, "dim", "n"]
AXES = [*SAMPLE, "replicate"]


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    replicates: xr.Dataset
    """Chunked, with every feature over `AXES` in that order."""
    finished: xr.DataArray
    """Over (feature, *SAMPLE), in the order of `replicates`: how many leading replicates are results."""
    asked: xr.DataArray
    store: "StoredStudy | None" = None
    changed: frozenset[str] = frozenset()
    """The features whose values are not the store's, so that its estimates are not theirs."""
    is_table_of_runs: bool = False

    @property
    def scheme(self) -> str:
        """Empty where it is not known."""
        return str(self.replicates.attrs.get("scheme", ""))

    @property
    def sampling(self) -> tuple[object, ...] | None:
        """Equal for sources whose replicates rest on the same rows; None where nothing is known of them."""
        attributes = self.replicates.attrs
        if not self.scheme:
            return None
        fraction = attributes.get("fraction") if self.scheme == "subsample" else None
        return self.scheme, attributes.get("design"), attributes.get("seed"), fraction

    @property
    def shared_noise(self) -> float:
        """The variance that all replicates of a sample have in common, over that between them.

        For subsamples it is an upper bound. An unknown scheme counts as the bootstrap, to be safe.
        """
        if self.scheme == "subsample":
            fraction = self.replicates.attrs.get("fraction", 0.5)
            return fraction / (1 - fraction)
        return 0.0 if self.scheme == "independent" or self.is_table_of_runs else 1.0

    def inventory(self) -> pd.DataFrame:
        """One row for each feature of each sample that was asked for."""
        finished = self.finished.to_numpy()
        asked = np.maximum(self.asked.to_numpy(), finished)
        where = np.nonzero(asked)
        labels = {
            axis: self.finished[axis].to_numpy()[positions]
            for axis, positions in zip(self.finished.dims, where, strict=True)
        }
        inventory = pd.DataFrame({**labels, "finished": finished[where], "asked": asked[where]})
        return inventory.astype({"feature": str, "function": str})


def positions(array: xr.Dataset | xr.DataArray, inventory: pd.DataFrame) -> np.ndarray:
    """(4, rows): where each row of `inventory` lies along the axes `SAMPLE` of `array`."""
    return np.array([array.get_index(axis).get_indexer(inventory[axis]) for axis in SAMPLE])
