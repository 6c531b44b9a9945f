import numpy as np
import pytest

from penalize_cli import slope
from penalize_cli.data.errors import InputError
from penalize_cli.regression.solvers import design

UNPOOLED = design.IN_ONE_STEP._replace(cells=10**6, piece_rows=10**6)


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
    assert contrasts(slope(x, y, shape="D"), 25) == pytest.approx(expected)


def test_cosines_against_a_refit_of_each(tied):
    x, y = tied
    expected = [refitted(np.cos(np.pi * np.outer(x, np.arange(d))), y) for d in range(1, 26)]
    assert contrasts(slope(x, y, family="cosine"), 25) == pytest.approx(expected)


@pytest.mark.parametrize(("family", "degree"), [("regressogram", 0), ("piecewise-polynomial", 2)])
def test_pieces_against_a_refit_of_each(tied, family, degree):
    x, y = tied
    cells = [np.eye(k)[np.minimum((x * k + 1e-9).astype(int), k - 1)] for k in range(1, 9)]
    expected = [refitted(np.hstack([c * x[:, None] ** p for p in range(degree + 1)]), y) for c in cells]
    assert contrasts(slope(x, y, family=family, degree=degree or None), 8) == pytest.approx(expected)


def test_the_list_stops_at_the_number_of_distinct_values(random):
    x = np.repeat(np.arange(6.0), 30)
    record = slope(x, x**2 + random.standard_normal(180), shape="D")
    assert (len(record["table"]), record["selected"]["degree"], record["verdict"]) == (6, 2, "ok")


def test_pooling_many_rows_keeps_the_contrasts(random, monkeypatch):
    x = random.exponential(size=30_000)
    y = np.sin(3 * x) + random.standard_normal(len(x))
    pooled = slope(x, y, max_dim=60, shape="D")
    monkeypatch.setattr(design, "IN_ONE_STEP", UNPOOLED)
    exact = slope(x, y, max_dim=60, shape="D")
    assert pooled["selected"]["model"] == exact["selected"]["model"]
    assert contrasts(pooled, 60) == pytest.approx(contrasts(exact, 60), abs=0.1 * exact["lambda_hat"])


@pytest.mark.parametrize(("values", "degree"), [(2, 1), (3, 2), (3, 5)])
def test_pieces_need_more_values_of_x_than_one_piece_fits(random, values, degree):
    x = np.arange(120) % values
    y = x + random.standard_normal(120)
    with pytest.raises(InputError, match=f"only {values} distinct values"):
        slope(x, y, family="piecewise-polynomial", degree=degree)
    assert slope(x, y, family="piecewise-polynomial", degree=values - 2)["selected"]["degree"] == values - 2


def test_fourier_terms_against_a_refit_of_each(tied):
    x, y = tied
    angle = 2 * np.pi * x * (1 - 1 / len(np.unique(x)))
    terms = np.column_stack([np.ones(300), *(f(k * angle) for k in range(1, 11) for f in (np.cos, np.sin))])
    expected = [refitted(terms[:, :d], y) for d in range(1, 22)]
    assert contrasts(slope(x, y, family="fourier"), 21) == pytest.approx(expected)


def test_splines_against_truncated_powers(tied):
    x, y = tied
    knots = [np.quantile(np.unique(x), np.arange(1, count + 1) / (count + 1)) for count in range(1, 13)]
    designs = [np.vander(x, d) for d in range(1, 5)]
    designs += [np.c_[np.vander(x, 4), (x[:, None] - at).clip(0) ** 3] for at in knots]
    assert contrasts(slope(x, y, family="spline"), 16) == pytest.approx([refitted(design, y) for design in designs])


def test_haar_functions_against_a_refit_of_each(tied):
    x, y = tied
    shifted = [2**j * np.minimum(x + 1e-9, 1 - 1e-9) - k for j in range(4) for k in range(2**j)]
    terms = np.column_stack([np.ones(300), *(np.sign(0.5 - t) * ((t >= 0) & (t < 1)) for t in shifted)])
    expected = [refitted(terms[:, :d], y) for d in range(1, 17)]
    assert contrasts(slope(x, y, family="haar"), 16) == pytest.approx(expected)


@pytest.mark.parametrize("degree", [1, 3])
def test_pooling_many_rows_keeps_the_contrasts_of_pieces(random, monkeypatch, codes, degree):
    x = random.random(15_000)
    y = np.sin(9 * x) + (x > 0.5) + random.standard_normal(len(x))
    options = {"family": "piecewise-polynomial", "degree": degree, "max_dim": 80}
    monkeypatch.setattr(design, "IN_ONE_STEP", design.IN_ONE_STEP._replace(piece_rows=0))
    pooled = slope(x, y, **options)
    monkeypatch.setattr(design, "IN_ONE_STEP", UNPOOLED)
    exact = slope(x, y, **options)
    assert "binned" in codes(pooled) - codes(exact)
    assert contrasts(pooled, 20) == pytest.approx(contrasts(exact, 20), abs=0.2 * exact["lambda_hat"])
    assert pooled.model.predict(x) == pytest.approx(exact.model.predict(x), abs=1e-9)


def test_a_curve_through_pooled_rows_keeps_its_slope_at_the_ends(random):
    x = np.linspace(0, 1, 5000)
    rate = np.exp(12 + np.sin(20 * x))
    record = slope(x, random.poisson(rate), family="smoothing-spline", likelihood="poisson")
    assert np.sum((record.model.predict(x) - rate) ** 2 / rate) < 200  # about its degrees of freedom


@pytest.mark.parametrize("family", ["spline", "auto"])
def test_counts_that_oscillate_past_the_first_list_are_followed(random, family):
    x = np.linspace(0, 1, 5000)
    rate = np.exp(2 + 0.3 * np.sin(750 * x))
    record = slope(x, random.poisson(rate), family=family, likelihood="poisson")
    assert np.sum((record.model.predict(x) - rate) ** 2 / rate) < 550  # a constant has 1,700


def test_a_polynomial_through_isolated_rows_is_doubted(random):
    x = np.r_[4 * random.random(400), np.linspace(4, 20, 14)]
    record = slope(x, np.sin(3 * x) + 0.1 * random.standard_normal(414), shape="D")
    assert any("isolated" in doubt["message"] for doubt in record["warnings"])


@pytest.mark.parametrize("family", ["polynomial", "spline", "regressogram", "piecewise-polynomial"])
def test_on_a_few_doses_the_noise_is_the_pure_error(random, family):
    x = np.arange(60) % 6
    y = x + random.standard_normal(60)
    record = slope(x, y, family=family, noise="constant")
    assert 60 * record["lambda_hat"] == pytest.approx(y.reshape(10, 6).var(axis=0, ddof=1).mean())


def test_pieces_fit_a_line_exactly(codes):
    x = np.random.default_rng(3).random(60)
    record = slope(x, 3 + 2 * x, family="piecewise-polynomial", noise="constant")
    assert "exact-fit" in codes(record)
    assert record.model.predict_columns(x, interval=0.9)["new_upper"] == pytest.approx(3 + 2 * x)
