import numpy as np
import pytest
from scipy.interpolate import CubicSpline, PPoly

from penalize_cli import slope
from penalize_cli.terms.splines import Curvature, natural_spline


def freedom(record):
    return {smooth["variable"]: smooth["df"] for smooth in record["selected"]["smooths"]}


@pytest.fixture
def table(random):
    columns = {name: random.random(600) for name in ("wave", "line", "idle")} | {"site": random.choice([*"abcd"], 600)}
    mean = np.sin(8 * columns["wave"]) + 2 * columns["line"] + (columns["site"] == "b")
    return columns, mean, mean + 0.3 * random.standard_normal(600)


def test_roughness_is_the_sum_of_squared_coefficients(random):
    curve, beta = Curvature.of(np.sort(random.exponential(size=200)), 12), random.standard_normal(10)
    peer = CubicSpline(curve.knots, beta @ curve.at(curve.knots), bc_type="natural")
    x = np.linspace(curve.knots[0], curve.knots[-1], 20_001)
    assert beta @ curve.at(x) == pytest.approx(peer(x), abs=1e-9)
    assert np.trapezoid(peer(x, 2) ** 2, x) == pytest.approx(beta @ beta, rel=1e-3)


def test_natural_spline_is_scipys(random):
    knots, values = np.sort(random.random(30)), random.standard_normal(30)
    pieces = natural_spline(knots, values) / np.diff(knots)[:, None] ** np.arange(4)
    x = np.linspace(knots[0], knots[-1], 500)
    assert PPoly(pieces.T[::-1], knots)(x) == pytest.approx(CubicSpline(knots, values, bc_type="natural")(x))


def test_each_term_gets_its_own_smoothing(table):
    columns, mean, y = table
    record = slope(columns, y, family="additive")
    df = freedom(record)
    assert 6 < df["wave"] < 16
    assert (df["line"], df["idle"], df["site"]) == pytest.approx((1, 0, 3), abs=0.9)
    assert record["selected"]["complexity"] == pytest.approx(1 + sum(df.values()))
    assert np.mean((record.model.predict(columns) - mean) ** 2) < 0.09 * 20 / 600


def test_units_change_nothing(table):
    columns, _, y = table
    moved = columns | {"wave": 1e9 + 1e4 * columns["wave"], "line": -1e-8 * columns["line"]}
    ours, theirs = (slope(c, v, family="additive") for c, v in ((columns, y), (moved, 1e6 * y + 5)))
    assert freedom(theirs) == pytest.approx(freedom(ours), abs=0.05)


def test_noise_alone_drops_every_term():
    x = np.c_[np.linspace(0, 1, 200), np.arange(200) // 2 % 7]
    chosen = slope(x, (-1.0) ** np.arange(200), family="additive", noise="constant")["selected"]
    assert (chosen["model"], chosen["variables"]) == ("intercept only", [])


def test_a_fast_wave_gets_more_knots(random):
    x = random.random((3000, 2))
    mean = np.sin(90 * x[:, 0])
    record = slope(x, mean + 0.5 * random.standard_normal(3000), family="additive")
    assert np.mean((record.model.predict(x) - mean) ** 2) < 0.015
    assert record["verdict"] == "ok"


def test_a_pattern_that_no_knots_can_follow_is_a_warning(random):
    x = random.random((700, 2))
    record = slope(x, np.sin(150 * x[:, 0]) + 0.1 * random.standard_normal(700), family="additive")
    assert any("x1" in doubt["message"] for doubt in record["warnings"] if doubt["code"] == "no-linear-tail")


def test_a_trend_goes_on_past_the_range_for_one_more_range(random):
    x = random.random((600, 2))
    y = 3 * x[:, 0] + np.minimum(4 * x[:, 1], 2) + 0.02 * random.standard_normal(600)
    model = slope(x, y, family="additive").model
    along = np.array([-0.5, 1.5, 2, 9999])
    assert model.predict(np.c_[along, np.full(4, 0.75)]) == pytest.approx(3 * along.clip(max=2) + 2, abs=0.1)
    assert model.predict(np.array([[0.5, 1.5]])) == pytest.approx([3.5], abs=0.15)  # it had levelled off


def test_a_last_turn_is_not_followed_and_a_lone_curve_keeps_its_end_value(random):
    x = random.random((600, 2))
    y = np.sin(2.5 * x[:, 0]) + 0.02 * random.standard_normal(600)
    ends = np.array([[x[:, 0].max(), 0.5], [1.5, 0.5], [x[:, 0].min(), 0.5], [-0.5, 0.5]])
    assert np.ptp(slope(x, y, family="additive").model.predict(ends[:2])) < 1e-12
    assert np.ptp(slope(x[:, :1], y, family="additive").model.predict(ends[2:, :1])) < 1e-12


def test_a_rate_is_extrapolated_to_twice_the_largest_fitted(random):
    x = random.random((300, 2))
    model = slope(x, random.poisson(np.exp(2 * x.sum(axis=1))), family="additive", likelihood="poisson").model
    assert model.predict(np.array([[2.0, 2.0]])) == pytest.approx([2 * model.predict(x).max()])
