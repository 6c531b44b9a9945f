import numpy as np
import pytest

from penalize_cli.bandwidth import density
from penalize_cli.bandwidth.observed import Observed
from penalize_cli.bandwidth.options import PcoOptions
from penalize_cli.data.dataset import Data
from penalize_cli.terms.kernels import KERNELS


def estimate(x, covariance, kernel="gaussian", **bounds):
    observed = Observed.of(Data.of_arrays(x), PcoOptions(**bounds))
    return density.Density(observed, KERNELS[kernel], np.array(covariance))


@pytest.mark.parametrize("binned", [False, True])
@pytest.mark.parametrize(
    ("covariance", "options"),
    [
        ([[0.01]], {}),
        ([[0.01]], {"kernel": "epanechnikov"}),
        ([[0.01]], {"kernel": "biweight", "lower": [0]}),
        ([[0.5]], {"lower": [0], "upper": [1]}),
        ([[0.01, 0.008], [0.008, 0.01]], {}),
        ([[0.01, 0], [0, 0.02]], {"lower": [0, -np.inf]}),
        (np.eye(3) * 0.05, {}),
    ],
)
def test_the_grid_integrates_to_one_and_matches_the_direct_sum(random, monkeypatch, binned, covariance, options):
    monkeypatch.setattr(density, "DIRECT_WORK", 0 if binned else 10**9)
    x = random.random((200, len(covariance)))
    x[0, 0] += 0 if "upper" in options else 1e6
    found = estimate(x, covariance, **options)
    axes, values = found.on_grid()
    direct = found.at(np.array([axis.ravel() for axis in np.meshgrid(*axes, indexing="ij")]))
    assert values.ravel() == pytest.approx(direct, abs=(0.004 if len(axes) < 3 else 0.03) * direct.max())
    for axis in axes[::-1]:
        values = np.trapezoid(values, axis)
    assert values == pytest.approx(1, abs=2e-3)


def test_where_no_grid_fits_the_density_is_given_at_the_rows(random):
    found = estimate(random.standard_normal((100, 6)), np.eye(6) * 0.2).estimate()
    assert (found.notes[0].code, len(found.columns[-1].values)) == ("density-at-rows", 100)
