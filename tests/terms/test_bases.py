import numpy as np
import pytest

from penalize_cli.terms.bases import orthonormal_basis


@pytest.mark.parametrize("kind", ["polynomial", "cosine", "fourier"])
@pytest.mark.parametrize("skew", [1, 8])
def test_a_basis_is_orthonormal_on_any_design(random, kind, skew):
    basis = orthonormal_basis(kind, np.sort(random.random(300) ** skew), np.full(300, 1 / 300), 100)
    assert basis.at_nodes @ basis.at_nodes.T / 300 == pytest.approx(np.eye(len(basis)), abs=1e-11)


def test_between_its_nodes_a_basis_holds_the_polynomial_that_numpy_fits(random):
    u = np.sort(random.random(2000))
    y = np.sin(20 * u) + random.standard_normal(2000)
    basis = orthonormal_basis("polynomial", u, np.full(2000, 1 / 2000), 41)
    new = np.linspace(0, 1, 500)
    fitted = (basis.at_nodes @ y / 2000) @ basis.at(new, 41)
    assert fitted == pytest.approx(np.polynomial.Legendre.fit(u, y, 40)(new), abs=1e-9)
