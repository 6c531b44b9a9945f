"""Binary and count responses in every family that takes them, against refits and against theory."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.preprocessing import scale

from penalize_cli import load, slope
from penalize_cli.losses import BINOMIAL, POISSON

CURVES = ["polynomial", "fourier", "spline", "regressogram", "haar", "piecewise-polynomial", "smoothing-spline"]
TABLES = ["nested", "stepwise", "lasso", "ridge", "tree", "additive"]


def poisson_deviance(design, y, exposure):
    fit = PoissonRegressor(alpha=0, fit_intercept=False, solver="newton-cholesky", tol=1e-10)
    mean = exposure * fit.fit(design, y / exposure, sample_weight=exposure).predict(design)
    return POISSON.deviance(y, mean).mean()


def designs(family, x):
    """The first few models of a family, written out."""
    if family == "polynomial":
        return [np.vander(x, d) for d in range(1, 6)]
    if family == "spline":
        return [np.vander(x, d) for d in range(1, 5)] + [np.c_[np.vander(x, 4), (x - 0.5).clip(0) ** 3]]
    cells = [np.eye(k)[np.minimum((x * k + 1e-9).astype(int), k - 1)] for k in range(1, 5)]
    return cells if family == "regressogram" else [np.c_[c, c * x[:, None]] for c in cells]


@pytest.mark.parametrize("family", ["polynomial", "spline", "regressogram", "piecewise-polynomial"])
def test_rates_against_a_refit_of_each(run, save, random, family):
    x, t = np.tile(np.linspace(0, 1, 41), 3), random.uniform(1, 20, 123)
    y = random.poisson(t * np.exp(np.sin(4 * x)))
    line = f"slope {save(x=x, y=y, t=t)} --x x --y y --exposure t --family {family} --max-dim 10 --format json"
    record, expected = run(line).record, [poisson_deviance(design, y, t) for design in designs(family, x)]
    assert record["likelihood"] == "poisson"
    assert [row["contrast"] for row in record["table"][: len(expected)]] == pytest.approx(expected)


@pytest.mark.parametrize("family", CURVES + TABLES)
def test_overdispersion_is_measured_and_the_model_is_saved(random, tmp_path, family):
    x = random.random((500, 1 if family in CURVES else 2))
    mean = np.exp(3 + (x[:, 0] > 0.5 if family == "tree" else 0.5 * x[:, 0]))
    y = 4 * random.poisson(mean / 4)
    record = slope(x, y, family=family, likelihood="poisson", max_dim=None if family in TABLES else 60)
    assert record["selected"]["dispersion"] == pytest.approx(4, rel=0.35)
    record.model.save(tmp_path / "m.json")
    fitted = load(tmp_path / "m.json").predict(x)
    assert np.mean((fitted - mean) ** 2 / mean) < 0.2  # a twentieth of the noise
    (row,) = (row for row in record["table"] if row["selected"])
    assert POISSON.deviance(y, fitted).mean() == pytest.approx(row["contrast"])


@pytest.mark.parametrize("family", ["polynomial", "regressogram", "smoothing-spline", *TABLES])
def test_separation_gives_a_finite_model_and_a_note(random, codes, family):
    x = np.c_[np.linspace(0, 1, 100), random.random(100)][:, : 1 if family in CURVES else 2]
    record = slope(x, 1 * (x[:, 0] > 0.5), family=family, likelihood="binomial")
    fitted = record.model.predict(x)
    assert "separation" in codes(record)
    assert 0 < fitted[:40].max() < 0.25
    assert 0.75 < fitted[60:].min() < 1


@pytest.mark.parametrize("family", ["spline", "lasso", "tree", "additive"])
def test_no_events_at_all(random, codes, family):
    x = random.random(50)
    record = slope(x, np.zeros(50), family=family, likelihood="poisson")
    assert "separation" in codes(record)
    assert record.model.predict(x).sum() == pytest.approx(0.5, rel=0.05)


def test_rare_events_and_an_empty_group_are_named(random, codes):
    site = np.repeat(["east", "west", "north"], 200)
    y = (np.arange(600) % 40 == 0) & (site != "west")
    record = slope({"site": site, "x": random.random(600)}, 1 * y, family="ridge", likelihood="binomial")
    assert "rare-events" in codes(record)
    assert any("site=west" in note["message"] for note in record["notes"])


def test_two_levels_mean_binomial_for_the_later_one(run, save, random, codes):
    x = random.standard_normal(300)
    y = np.where(random.random(300) < BINOMIAL.mean(1 + 2 * x), "yes", "no")
    record = run(f"slope {save(x=x, y=y)} --x x --y y --family nested --format json").record
    peer = LogisticRegression(C=np.inf, tol=1e-10).fit(x[:, None], y == "yes")
    chosen = record["selected"]
    assert (record["likelihood"], chosen["dispersion"], codes(record)) == ("binomial", 1, {"binary-response"})
    assert (chosen["intercept"], chosen["coefficients"]["x"]) == pytest.approx((*peer.intercept_, *peer.coef_[0]), 1e-4)


def test_trials_give_the_fit_of_their_rows_written_out(run, save, random):
    dose, trials = np.arange(12.0), random.integers(20, 40, 12)
    dead = random.binomial(trials, BINOMIAL.mean(dose / 2 - 3))
    line = f"slope {save(dose=dose, dead=dead, n=trials)} --x dose --y dead --trials n --family nested --format json"
    outcomes = np.concatenate([np.arange(n) < k for n, k in zip(trials, dead, strict=True)])
    peer = LogisticRegression(C=np.inf, tol=1e-10).fit(dose.repeat(trials)[:, None], outcomes)
    assert run(line).record["selected"]["coefficients"]["dose"] == pytest.approx(peer.coef_[0, 0], 1e-4)


@pytest.mark.parametrize("columns", [5, 150])
def test_logistic_ridge_is_sklearns(random, columns):
    x = random.standard_normal((100, columns))
    y = 1 * (random.random(100) < BINOMIAL.mean(x.sum(axis=1) * 3 / np.sqrt(columns)))
    record = slope(x, y, family="ridge", likelihood="binomial")
    peer = LogisticRegression(C=1 / record["selected"]["alpha"], tol=1e-10).fit(scale(x), y)
    assert record.model.predict(x) == pytest.approx(peer.predict_proba(scale(x))[:, 1], abs=1e-4)


def test_near_separation_is_not_overfitted(random):
    """AIC runs to the end of the path here, where the training deviance vanishes."""
    x, beta = random.standard_normal((2200, 30)), random.standard_normal(30)
    y = 1 * (random.random(2200) < BINOMIAL.mean(x @ beta))
    record = slope(x[:200], y[:200], family="ridge", likelihood="binomial")
    losses = [
        BINOMIAL.deviance(y[200:], LogisticRegression(C=c).fit(x[:200], y[:200]).predict_proba(x[200:])[:, 1]).mean()
        for c in np.geomspace(0.03, 10, 10)
    ]
    assert BINOMIAL.deviance(y[200:], record.model.predict(x[200:])).mean() < 1.15 * min(losses)


def test_a_rate_is_not_extrapolated_without_bound(random):
    x = random.random(200)
    model = slope(x, random.poisson(np.exp(1 + 2 * x)), family="nested", likelihood="poisson").model
    assert model.predict([50]) == pytest.approx(2 * model.predict([x.max()]))


def test_a_list_that_ends_near_its_best_model_is_doubted(random, codes):
    x = np.linspace(0, 1, 2000)
    y = 1 * (random.random(2000) < BINOMIAL.mean(2 * np.cos(15 * np.pi * x)))
    record = slope(x, y, family="cosine", likelihood="binomial", max_dim=20)
    assert record["selected"]["terms"] >= 16
    assert "at-edge" in codes(record)


def test_pooled_counts_keep_their_selection(random, codes):
    x = random.random(20_000)
    y = random.poisson(np.exp(1 + x - 3 * x**2))
    record = slope(x, y, likelihood="poisson", max_dim=30, shape="D")
    assert "binned" in codes(record)
    assert list(record["selected"]["coefficients"].values())[:2] == pytest.approx([1, -3], abs=0.3)
    assert record["table"][2]["contrast"] == pytest.approx(poisson_deviance(np.vander(x, 3), y, np.ones(20_000)), 1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--y count --likelihood binomial", 'row 3 has 2 in "count"'),
        ("--y x --x count --likelihood poisson", 'row 1 has -3 in "x"'),
        ("--y count --trials n", 'row 4 has 3 in "count", but only 2 in "n"'),
        ("--y count --trials n --likelihood poisson", "--trials goes with --likelihood binomial"),
        ("--y count --likelihood poisson --family knn", "polynomial, cosine"),
        ("--y word --likelihood binomial", "exactly two levels"),
    ],
)
def test_a_response_that_does_not_fit_is_refused(run, save, options, message):
    name = save(x=np.arange(30) - 3, count=np.arange(30) % 5, n=[2] * 30, word=list("abc") * 10)
    ran = run(f"slope {name} {options} {'' if '--x' in options else '--x x'}")
    assert ran.code == 2
    assert message in " ".join(ran.err.split())


def test_numbers_stay_gaussian_with_a_hint(random, codes):
    x = random.random(200)
    for y, hinted in (random.poisson(2, 200), True), (x.round(1) + 9, False):
        record = slope(x, y, family="nested")
        assert (record["likelihood"], "other-likelihood" in codes(record)) == ("gaussian", hinted)
    assert "other-likelihood" not in codes(slope(x, np.rint(2 + 120 * x**2), shape="D"))  # a distance, in whole feet


def test_quantiles_of_a_new_count():
    ends = POISSON.quantiles(np.array([0.025, 0.975]), np.array([10.0, 400.0]), np.array([1.0, 4.0]))
    assert ends[:, 0].tolist() == [4, 17]
    assert ends[:, 1] == pytest.approx([400 - 1.96 * 40, 400 + 1.96 * 40], abs=5)


def test_one_unexpected_event_does_not_decide_the_dispersion(random):
    x = random.standard_normal((1000, 2))
    y = random.poisson(np.exp(x[:, 0]))
    x[0, 0], y[0] = -12, 1
    chosen = slope(x, y, family="ridge", likelihood="poisson")["selected"]
    assert chosen["dispersion"] < 1.5
    assert chosen["coefficients"]["x1"] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("family", ["ridge", "stepwise", "additive", "polynomial"])
def test_small_rates_select_what_their_counts_do(family, random):
    x = random.random((300, 1 if family == "polynomial" else 3))
    y = random.poisson(np.exp(3 * x[:, 0]))
    counts, rates = (slope(x, y * unit, family=family, likelihood="poisson") for unit in (1, 1e-4))
    assert rates.model.predict(x) == pytest.approx(1e-4 * counts.model.predict(x), rel=0.05)


def test_rows_without_exposure_are_dropped_with_a_note(random):
    exposure = np.r_[0, 0, np.full(58, 5.0)]
    record = slope(random.random(60), random.poisson(exposure), exposure=exposure, shape="D")
    assert record["n"] == 58
    assert any(doubt["code"] == "rows-dropped" and "2 rows" in doubt["message"] for doubt in record["notes"])
