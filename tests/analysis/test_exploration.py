import numpy as np
import pytest
import xarray as xr
from scipy import stats

from elahpc import InputError, analysis
from tests.analysis.stores import stored
from tests.analysis.synthetic import results


@pytest.fixture(scope="module")
def store(tmp_path_factory, client):
    return stored("bootstrap", tmp_path_factory, client)


def test_the_cloud_has_the_stored_fdc_and_the_density_is_scipys(store):
    sample = analysis.open_results(store, functions=[20])
    cloud, density = (
        analysis.evidence(sample, name, dim=3, n=100) for name in ("fitness_distance", "y_density")
    )
    fdc = xr.open_zarr(store, group="estimates")["fdc"].sel(function="bbob.f20", instance=1, dim=3, n=100)
    assert cloud["y"].corr(cloud["distance"]) == pytest.approx(float(fdc))
    np.testing.assert_allclose(
        density["density"], stats.gaussian_kde(cloud["y"], 1.06 * 300**-0.2)(density["y"])
    )


def test_levels_of_dispersion_that_a_store_lacks_come_from_its_points(store):
    sample = analysis.open_results(store, functions=[1], dims=[2], n=[200], features=["dispersion_01"])
    levels = analysis.evidence(sample, "dispersion_levels")
    np.testing.assert_allclose(levels["dispersion_01"], analysis.summaries(sample)["estimate"])
    assert levels.shape == (3, 7) and (np.diff(levels) > 0).all()


def test_ranges_over_instances_have_the_relative_difference_and_the_classes_of_fdc():
    values = np.reshape([[0.2, 0.4, 0.8], [-0.95, -0.92, -0.9]], (2, 3, 1, 1, 1))
    table = analysis.evidence(results({"fdc": values}), "instance_ranges")
    np.testing.assert_allclose(table["relative_difference"], [0.6 / 0.8, 0.05 / 0.9])
    assert list(table["classes"]) == ["little to high", "very high"]


def test_an_unknown_table_or_experiment_gets_the_nearest_name():
    with pytest.raises(InputError, match="did you mean 'variances'"):
        analysis.evidence("any.zarr", "variance")
    with pytest.raises(InputError, match="did you mean 'rotation'"):
        analysis.experiment("rotate")
