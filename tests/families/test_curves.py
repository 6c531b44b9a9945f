import numpy as np
import pytest

from penalize_cli import slope
from penalize_cli.data.errors import InputError
from penalize_cli.families import curves


def contrasts(record, count):
    return [row["contrast"] for row in record["table"][:count]]


def refitted(design, y):
    return np.mean((y - design @ np.linalg.lstsq(design, y)[0]) ** 2)


@pytest.fixture
def tied(random):
    x = np.r_[0, 1, np.round(random.random(298), 2)]
    return x, np.sin(7 * x) + random.standard_normal(300)


def test_polynomials_against_a_refit_of_each(tied):
    x, y = tied
    expected = [refitted(np.polynomial.legendre.legvander(2 * x - 1, d), y) for d in range(25)]
    assert contrasts(slope(x, y), 25) == pytest.approx(expected)


def test_cosines_against_a_refit_of_each(tied):
    x, y = tied
    expected = [refitted(np.cos(np.pi * np.outer(x, np.arange(d))), y) for d in range(1, 26)]
    assert contrasts(slope(x, y, family="cosine"), 25) == pytest.approx(expected)


@pytest.mark.parametrize(("family", "degree"), [("regressogram", 0), ("piecewise-polynomial", 2)])
def test_pieces_against_a_refit_of_each(tied, family, degree):
    x, y = tied
    cells = [np.eye(k)[np.minimum((x * k + 1e-9).astype(int), k - 1)] for k in range(1, 9)]
    expected = [refitted(np.hstack([c * x[:, None] ** p for p in range(degree + 1)]), y) for c in cells]
    assert contrasts(slope(x, y, family=family, degree=degree), 8) == pytest.approx(expected)


def test_the_list_stops_at_the_number_of_distinct_values(random):
    x = np.repeat(np.arange(6.0), 30)
    record = slope(x, x**2 + random.standard_normal(180))
    assert (len(record["table"]), record["selected"]["degree"], record["verdict"]) == (6, 2, "ok")


def test_pooling_many_rows_keeps_the_contrasts(random, monkeypatch):
    x = random.exponential(size=30_000)
    y = np.sin(3 * x) + random.standard_normal(len(x))
    pooled = slope(x, y, max_dim=60)
    monkeypatch.setattr(curves, "CELLS", 10**6)
    exact = slope(x, y, max_dim=60)
    assert pooled["selected"]["model"] == exact["selected"]["model"]
    assert contrasts(pooled, 60) == pytest.approx(contrasts(exact, 60), abs=0.1 * exact["lambda_hat"])


@pytest.mark.parametrize(("values", "degree"), [(2, 1), (3, 2), (3, 5)])
def test_pieces_need_more_values_of_x_than_one_piece_fits(random, values, degree):
    x = np.arange(120) % values
    y = x + random.standard_normal(120)
    with pytest.raises(InputError, match=f"only {values} distinct values"):
        slope(x, y, family="piecewise-polynomial", degree=degree)
    assert slope(x, y, family="piecewise-polynomial", degree=values - 2)["selected"]["degree"] == values - 2
