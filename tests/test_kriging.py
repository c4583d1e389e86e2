import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from slipmap.factors.kriging import fit_variogram


def semivariance(lags, range_m, nugget, sill):
    return sill * (nugget + (1 - nugget) * (1 - np.exp(-3 * lags / range_m)))


@pytest.mark.parametrize(("count", "range_m", "nugget"), [(600, 800, 0.0), (600, 1500, 0.3), (1500, 600, 0.1)])
def test_the_fitted_variogram_is_the_one_that_the_field_was_drawn_from(count, range_m, nugget):
    """One field's own variogram strays from the true one, so the median over several is compared."""
    rng, sill = np.random.default_rng(0), 4.0
    points = np.c_[rng.uniform(0, 5000, (count, 2)), np.zeros(count)]
    covariance = sill - semivariance(cdist(points, points), range_m, nugget, sill) + sill * nugget * np.eye(count)
    fields = 50 + rng.normal(size=(15, count)) @ np.linalg.cholesky(covariance).T
    neighbours = KDTree(points).query(points, range(2, 6))[1]
    fitted = [vars(fit_variogram(points, field, neighbours)) for field in fields]
    typical = {name: np.median([one[name] for one in fitted]) for name in fitted[0]}
    assert typical["range_m"] == pytest.approx(range_m, rel=0.25) and typical["sill"] == pytest.approx(sill, rel=0.15)
    assert typical["nugget"] == pytest.approx(nugget, abs=0.07)
    lags = np.array([100, 300, 1000, 2500])
    curves = np.median([semivariance(lags, **one) for one in fitted], axis=0)
    assert curves == pytest.approx(semivariance(lags, range_m, nugget, sill), rel=0.15)
