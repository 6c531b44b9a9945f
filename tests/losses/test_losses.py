"""Each loss against its own derivatives and against scikit-learn, and the linear families under each."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, QuantileRegressor, TweedieRegressor
from sklearn.preprocessing import scale

from penalize_cli import load, slope
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.losses import BINOMIAL, GAUSSIAN, POISSON, Multinomial
from penalize_cli.losses.gamma import Gamma
from penalize_cli.losses.quantile import Quantile
from penalize_cli.losses.tweedie import Tweedie
from penalize_cli.selection.catalogue import FAMILIES
from penalize_cli.selection.family import FamilyOptions

LINEAR = ["nested", "stepwise", "lasso", "ridge"]
CLASSES = Multinomial(("a", "b", "c"))


def claims(random, mean, power=1.5, dispersion=2.0):
    events = random.poisson(mean ** (2 - power) / (dispersion * (2 - power)))
    return random.gamma(events * (2 - power) / (power - 1), dispersion * (power - 1) * mean ** (power - 1))


def amounts(random, likelihood, n=600):
    x = random.standard_normal((n, 3))
    mean = np.exp(1 + x[:, 0] + 0.5 * x[:, 1])
    return x, random.gamma(0.5, 2 * mean) if likelihood == "gamma" else claims(random, mean)


def classes(random, n=400):
    x = random.standard_normal((n, 4))
    utilities = np.c_[np.zeros(n), 1.5 * x[:, 0], 1 - 1.5 * x[:, 1]] + random.gumbel(size=(n, 3))
    return x, np.array(CLASSES.classes)[utilities.argmax(axis=1)]


@pytest.mark.parametrize("loss", [GAUSSIAN, BINOMIAL, POISSON, Gamma(), Tweedie(1.3), CLASSES, Quantile(0.8, 0.3)])
def test_the_gradient_is_that_of_the_value(loss, random):
    shape = (20, 3) if loss.width > 1 else (20,)
    predictor, direction = random.standard_normal(shape), 1e-6 * random.standard_normal(shape)
    y = random.integers(3, size=20) if loss.width > 1 else random.random(20)
    change = (loss.value(y, predictor + direction) - loss.value(y, predictor - direction)) / 2
    assert change == pytest.approx((loss.gradient(y, predictor) * direction).reshape(20, -1).sum(axis=1), rel=1e-5)


@pytest.mark.parametrize("loss", [GAUSSIAN, BINOMIAL, POISSON, Gamma(), Tweedie(1.3)])
def test_the_curvature_is_the_second_derivative_at_the_mean(loss, random):
    predictor = random.standard_normal(20)
    y = loss.mean(predictor)
    change = loss.gradient(y, predictor + 1e-6) - loss.gradient(y, predictor - 1e-6)
    assert change / 2e-6 == pytest.approx(loss.information(y, loss.mean(predictor)), rel=1e-5)


def test_errors_are_sklearns(random):
    y, mean = random.exponential(size=(2, 50))
    assert Gamma().error(y, mean).mean() == pytest.approx(metrics.mean_gamma_deviance(y, mean))
    y[:9] = 0
    assert Tweedie(1.3).error(y, mean).mean() == pytest.approx(metrics.mean_tweedie_deviance(y, mean, power=1.3))
    assert Quantile(0.9).error(y, mean).mean() == pytest.approx(metrics.mean_pinball_loss(y, mean, alpha=0.9))
    labels, chances = random.integers(3, size=50), random.dirichlet([1, 1, 1], 50)
    assert CLASSES.error(labels, chances).mean() == pytest.approx(metrics.log_loss(labels, chances))


def test_quantiles_of_a_new_claim(random):
    tails = np.array([0.1, 0.7, 0.975])
    found = Tweedie(1.3).quantiles(tails, np.array([2.0]), np.array([2.0]))[:, 0]
    assert found == pytest.approx(np.quantile(claims(random, np.full(50_000, 2.0), 1.3), tails), rel=0.05)


@pytest.mark.parametrize(("likelihood", "power"), [("gamma", 2), ("tweedie", 1.5)])
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_amounts_have_sklearns_coefficients_in_any_unit(random, likelihood, power, unit):
    x, y = amounts(random, likelihood)
    chosen = slope(x, unit * y, family="stepwise", likelihood=likelihood)["selected"]
    peer = TweedieRegressor(power=power, alpha=0, tol=1e-10, solver="newton-cholesky").fit(x[:, :2], y)
    assert list(chosen["coefficients"].values()) == pytest.approx(peer.coef_, abs=1e-3)
    assert chosen["dispersion"] / unit ** (2 - power) == pytest.approx(2, rel=0.25)


def test_classes_have_sklearns_chances(random):
    x, y = classes(random)
    record = slope(x, y, family="ridge")
    peer = LogisticRegression(C=1 / record["selected"]["alpha"], tol=1e-10).fit(scale(x), y)
    columns = record.model.predict_columns(x)
    assert record["likelihood"] == "multinomial"
    assert np.transpose([columns[f"probability_{k}"] for k in "abc"]) == pytest.approx(
        peer.predict_proba(scale(x)), 1e-2
    )
    assert np.mean(columns["fitted"] == peer.predict(scale(x))) > 0.99


@pytest.mark.parametrize("family", ["nested", "stepwise", "lasso"])
def test_a_column_enters_for_all_classes_at_once(random, family):
    x, y = classes(random)
    chosen = slope(x, y, family=family)["selected"]
    peer = LogisticRegression(C=np.inf, tol=1e-10).fit(x[:, :2], y).coef_
    assert chosen["variables"] == ["x1", "x2"]
    assert chosen["coefficients"]["c: x2"] == pytest.approx(peer[2, 1] - peer[0, 1], abs=1e-3)


def test_separated_classes_get_a_finite_model(run, codes):
    record = run("slope sample_data/iris.csv --y Species --family nested --format json").record
    assert "separation" in codes(record)
    assert max(map(abs, record["selected"]["coefficients"].values())) < 100


@pytest.mark.parametrize("signal", [1, 1e4])
def test_a_quantile_is_the_linear_programmes(random, signal):
    x = random.random((500, 2))
    y = signal * x.sum(axis=1) + (0.5 + x[:, 0]) * random.exponential(size=500)
    fitted = slope(x, y, family="nested", quantile=0.2).model.predict(x)
    peer = QuantileRegressor(quantile=0.2, alpha=0).fit(x, y).predict(x)
    assert Quantile(0.2).error(y, fitted).sum() < 1.01 * Quantile(0.2).error(y, peer).sum()


def test_a_quantile_of_tied_values(random):
    x = random.integers(2, size=400)
    y = np.where(random.random(400) < 0.8, 5.0 * x, random.exponential(20, 400))
    assert slope(x, y, family="nested", quantile=0.5).model.predict([0, 1]) == pytest.approx([0, 5], abs=0.05)


@pytest.mark.parametrize("family", LINEAR)
@pytest.mark.parametrize("kind", ["gamma", "tweedie", "classes", "quantile"])
def test_a_saved_model_predicts_the_same(random, tmp_path, family, kind):
    x, y = classes(random, 100) if kind == "classes" else amounts(random, kind, 100)
    options = {"gamma": {"likelihood": kind}, "tweedie": {"likelihood": kind, "power": 1.2}, "quantile": {kind: 0.8}}
    model = slope(x, y, family=family, **options.get(kind, {})).model
    model.save(tmp_path / "m.json")
    loaded = load(tmp_path / "m.json").predict_columns(x)
    assert loaded.keys() == model.predict_columns(x).keys()
    for name, column in model.predict_columns(x).items():
        assert loaded[name].tolist() == pytest.approx(column.tolist())


@pytest.mark.parametrize("family", ["polynomial", "spline", "regressogram", "piecewise-polynomial", "nested"])
def test_an_offset_of_counts_is_their_exposure(random, family):
    x, offset = random.integers(20, size=(300, 1)) / 20, random.standard_normal(300)
    counts = replace(Data.of_arrays(x, 1.0 * random.poisson(np.exp(1 + x[:, 0] + offset))), loss=POISSON)
    rates = replace(counts, y=(counts.response.holding(counts.response.values / np.exp(offset)),))
    rates = replace(rates, exposure=counts.response.holding(np.exp(offset)))
    ours, theirs = (FAMILIES[family].build(d, 6, FamilyOptions()) for d in (replace(counts, offset=offset), rates))
    assert ours.contrast == pytest.approx(theirs.contrast, rel=1e-4)
    assert ours.model(1)(x) == pytest.approx(theirs.model(1)(x), rel=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--y amount --likelihood gamma", 'row 1 has 0 in "amount", but a gamma response is above zero'),
        ("--y lone", "has only one of z"),
        ("--y who", "like an identifier"),
        ("--y amount --quantile 0.99", "the 0.99 quantile needs 300"),
        ("--y amount --power 1.2", "--power does not go with the gaussian likelihood"),
        ("--y amount --quantile 0.5 --likelihood poisson", "--quantile does not go with"),
        ("--y amount --quantile 0.5 --family tree", "nested, stepwise"),
    ],
)
def test_a_response_that_cannot_be_learnt_is_refused(run, save, options, message):
    name = save(x=np.arange(31), amount=np.arange(31), lone=[*"abc" * 10, "z"], who=[f"n{i}" for i in range(31)])
    ran = run(f"slope {name} --x x {options} {'' if '--family' in options else '--family nested'}")
    assert ran.code == 2
    assert message in " ".join(ran.err.split())


def test_zeros_and_ones_are_binary_where_the_family_allows(random):
    x, y = random.random(100), random.integers(2, size=100)
    assert [slope(x, y, family=name)["likelihood"] for name in ("nested", "knn")] == ["binomial", "gaussian"]


def test_classes_in_groups(random):
    x, y = classes(random, 200)
    chosen = slope(x, y, family="nested", groups=np.arange(200) // 5)["selected"]
    assert chosen["coefficients"]["b: x1"] == pytest.approx(1.5, abs=0.6)


def test_a_tree_takes_out_the_offset_of_counts(random):
    x = random.random((2000, 1))
    offset = 2 * x[:, 0] + random.standard_normal(2000)
    levels = np.where(x[:, 0] < 0.5, 2.0, 1.0)
    counts = replace(Data.of_arrays(x, 1.0 * random.poisson(np.exp(levels + offset))), loss=POISSON, offset=offset)
    stump = FAMILIES["tree"].build(counts, 6, FamilyOptions()).model(1)
    assert stump(np.array([[0.25], [0.75]])) == pytest.approx([2, 1], abs=0.03)


@pytest.mark.parametrize(
    ("asked", "advice"), [({"quantile": 0.5}, "a low quantile"), ({"likelihood": "multinomial"}, "its probability")]
)
def test_an_interval_is_refused_where_the_loss_gives_none(random, asked, advice):
    x = random.random((90, 2))
    y = 1.0 * random.integers(3, size=90)
    with pytest.raises(InputError, match=advice):
        slope(x, y, family="ridge", interval=0.9, **asked)
    with pytest.raises(InputError, match=advice):
        slope(x, y, family="ridge", **asked).model.predict_columns(x, interval=0.9)


def test_a_quantile_of_many_terms_on_few_rows_holds_on_new_ones():
    random = np.random.default_rng(0)
    x = random.standard_normal((1062, 12))
    y = x @ np.linspace(1, 0.2, 12) + random.standard_normal(1062)
    record = slope(x[:62], y[:62], family="additive", quantile=0.25, noise="constant")
    assert record["selected"]["complexity"] < 25
    assert np.mean(y[62:] < record.model.predict(x[62:])) == pytest.approx(0.25, abs=0.1)
