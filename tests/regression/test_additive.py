import numpy as np
import pytest
from scipy.interpolate import CubicSpline, PPoly

from penalize_cli import InputError, load, slope
from penalize_cli.data.dataset import Data
from penalize_cli.regression.solvers.additive.smooths import Smooths
from penalize_cli.solvers.variances import Expansion
from penalize_cli.terms.factor import Factor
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


@pytest.mark.parametrize("is_large", [False, True])
def test_a_factors_strength_is_the_anova_estimate_of_a_balanced_design(random, is_large):
    """There REML has a closed form: the variance between groups is (MSB − MSW)/size."""
    group = np.repeat(np.arange(100), 6)
    y = random.normal(random.normal(0, 0.7, 100)[group])
    means = np.bincount(group, y) / 6
    between, within = 6 * means.var(ddof=1), np.sum((y - means[group]) ** 2) / 500
    data, factors = Data.of_arrays(1.0 * group[:, None], y), [Factor(0, 100)]
    smooths = Smooths(data, [], factors, []) if is_large else Smooths(data, factors, [], [0])
    strength = smooths.levels[0].strength if is_large else smooths.strengths[1]
    assert strength == pytest.approx(within / ((between - within) / 6), rel=0.05)


def test_a_blocks_gain_is_the_rise_in_the_restricted_likelihood(random):
    x, y = np.c_[np.ones(40), random.standard_normal((40, 5))], random.standard_normal(40)
    blocks, strengths = np.array([0, 1, 1, 2, 2, 2]), np.array([1e-9, 2, 5])

    def twice_log_likelihood(strengths):
        covariance = 0.7 * (np.eye(40) + (x / strengths[blocks]) @ x.T)
        return -np.linalg.slogdet(covariance)[1] - y @ np.linalg.solve(covariance, y)

    gains = Expansion(np.arange(6), blocks, x.T @ x, x.T @ y, 0.7).gains(strengths)
    assert gains[2] == pytest.approx(
        twice_log_likelihood(strengths) - twice_log_likelihood(strengths * [1, 1, 1e30]), 1e-3
    )


@pytest.fixture
def paired(random):
    columns = {name: random.uniform(-1, 1, 2400) for name in ("a", "b", "c", "idle")}
    columns |= {"site": random.choice([*"pqr"], 2400), "crop": random.choice([*"wxyz"], 2400)}
    a, b, c, _, site, crop = columns.values()
    return columns, 2 * a * b + np.sin(3 * c) * (site == "q") + 1.5 * (site == "p") * (crop == "x")


def pairs_of(record):
    return sorted(":".join(pair["variables"]) for pair in record["selected"]["pairs"])


@pytest.mark.parametrize("pairs", ["auto", ["A:b", "site:c", "site:crop"]])
def test_a_surface_a_curve_for_each_level_and_a_table(random, paired, tmp_path, pairs):
    columns, mean = paired
    y = mean + 0.3 * random.standard_normal(2400)
    record = slope({name: values[:1200] for name, values in columns.items()}, y[:1200], family="additive", pairs=pairs)
    assert pairs_of(record) == ["a:b", "c:site", "site:crop"]
    record.model.save(tmp_path / "m.json")
    assert np.mean((load(tmp_path / "m.json").predict(columns) - mean)[1200:] ** 2) < 0.01


def test_no_pair_is_found_in_an_additive_mean_under_wild_noise(random):
    x = random.standard_normal((1000, 8))
    y = np.sin(2 * x[:, 0]) + x[:, 1] + random.standard_t(3, 1000) * np.exp(x[:, 2] / 2)
    assert pairs_of(slope(x, y, family="additive", pairs="auto", noise="constant")) == []


@pytest.mark.parametrize(
    ("pairs", "words"), [("a", "as A:B"), ("a:sight", 'did you mean "site"'), ("a:a", "twice"), ("a:one", "constant")]
)
def test_a_pair_that_cannot_be_is_refused(paired, pairs, words):
    columns, mean = paired
    with pytest.raises(InputError, match=words):
        slope(columns | {"one": np.ones(2400)}, mean, family="additive", pairs=pairs)


@pytest.mark.parametrize("loss", ["gamma", "tweedie", "quantile", "multinomial"])
def test_every_loss_has_curves_pairs_and_many_levels(random, loss):
    a, b = random.uniform(-1, 1, (2, 4000))
    shop = random.integers(0, 300, 4000)
    columns = {"a": a, "b": b, "shop": np.char.add("s", shop.astype(str))}
    eta = np.sin(3 * a) + 2 * a * b + 0.7 * random.standard_normal(300)[shop]
    options = {"likelihood": loss}
    if loss == "quantile":
        y, options = eta + random.standard_normal(4000) - 0.8416, {"quantile": 0.8}
    elif loss == "multinomial":
        y = np.array([*"uvw"])[np.argmax(np.c_[eta, 0 * eta, -eta] + random.gumbel(size=(4000, 3)), axis=1)]
    else:
        events = random.poisson(2 * np.exp(eta / 2)) if loss == "tweedie" else np.full(4000, 2)
        y = random.gamma(events, np.exp(eta / 2 if loss == "tweedie" else eta) / 2)
    record = slope(columns, y, family="additive", pairs="auto", noise="constant", **options)
    out = record.model.predict_columns(columns)
    if loss == "multinomial":
        fitted = np.log(out["probability_u"] / out["probability_w"]) / 2
    else:
        fitted = out["fitted"] if loss == "quantile" else np.log(out["fitted"])
    assert pairs_of(record) == ["a:b"]
    assert np.mean((fitted - eta) ** 2) < 0.3  # without the shops it would be over 0.5


def test_a_far_value_leaves_the_rest_of_its_curve(random):
    x = random.random((500, 2))
    mean = np.sin(6 * x[:, 0])
    x[0, 0] = 1e9
    record = slope(x, mean + 0.2 * random.standard_normal(500), family="additive", noise="constant")
    assert np.mean((record.model.predict(x) - mean)[1:] ** 2) < 0.004


def test_text_that_hardly_repeats_does_not_take_the_noise(random):
    x = random.random(1000)
    columns = {"x": x, "name": np.char.add("n", random.integers(0, 5000, 1000).astype(str))}
    record = slope(columns, x + random.standard_normal(1000), family="additive", noise="constant")
    assert freedom(record)["name"] == 0
    assert 1000 * record["lambda_hat"] == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("likelihood", ["gaussian", "poisson"])
def test_a_start_from_a_sample_finds_what_all_the_rows_find(monkeypatch, likelihood):
    random = np.random.default_rng(0)
    x = random.random((6000, 2))
    mean = np.exp(np.sin(6 * x[:, 0]) + 0.1 * np.sin(20 * x[:, 1]))  # the wiggle is too slight for the sample
    y = random.poisson(mean) if likelihood == "poisson" else np.log(mean) + random.standard_normal(6000)
    options = {"family": "additive", "likelihood": likelihood, "noise": "constant"}
    whole = slope(x, y, **options).model.predict(x)
    monkeypatch.setattr("penalize_cli.regression.solvers.additive.search.PILOT", 300)
    started = slope(x, y, **options).model.predict(x)
    assert np.std(started - whole) < 0.03


def test_the_zeros_of_a_skewed_predictor_may_stand_apart(random):
    x = random.lognormal(0, 2, (300, 2))
    x[:120, 0] = 0
    truth = 1.5 * (x[:, 0] == 0)
    model = slope(x, truth + 0.5 * random.standard_normal(300), family="additive").model
    assert np.mean((model.predict(x) - truth) ** 2) < 0.1 * 0.5**2
