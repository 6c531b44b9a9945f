import pickle

import cloudpickle
import numpy as np
import pytest

from penalize_cli import InputError, oracle_check, slope
from penalize_cli.methods.slope import select_model
from penalize_cli.oracle.design import experiments
from penalize_cli.oracle.options import OracleOptions
from penalize_cli.oracle.theorems import THEOREMS


def experiment(**options):
    (one,) = experiments(None, OracleOptions(**options))
    return one


@pytest.mark.parametrize("name", ["rough", "heavy-tailed", "dependent", "classification", "logistic"])
def test_the_conditions_mostly_hold_and_then_so_does_the_bound(name):
    rule = "uniform" if name == "rough" else "bartlett"
    theorem = oracle_check(scenario=name, n=200, reps=40, rules=rule, max_dim=4)["theorem"]
    assert theorem["violations"] == 0
    assert theorem["conditions_held"] >= 32


@pytest.mark.parametrize("rule", THEOREMS)
def test_a_penalty_far_too_small_breaks_the_bound(rule, codes):
    record = oracle_check(scenario="sine", n=400, reps=10, max_dim=7, rules=rule, constant=1e-6)
    assert record["theorem"]["bound_held"] == record["theorem"]["conditions_held"] == 0
    assert "conditions-failed" in codes(record)


def test_a_false_theorem_is_caught(run, monkeypatch):
    monkeypatch.setitem(THEOREMS, "bartlett", THEOREMS["bartlett"]._replace(in_bound=0))
    ran = run("oracle-check --scenario sine --n 200 --reps 10 --max-dim 5 --rule bartlett --format json")
    assert ran.code == 3
    assert ran.record["theorem"]["violations"] > 0


def test_the_rates():
    rates = oracle_check(scenario="sine", n=[200, 3200], reps=40, rules="bartlett", max_dim=8)["rates"]
    assert rates["estimation_error"]["exponent"] == pytest.approx(-1, abs=0.15)
    assert rates["uniform_deviation"]["exponent"] == pytest.approx(-0.5, abs=0.12)


def test_the_sweep_shows_the_explosion_and_the_two_excess_losses():
    record = oracle_check(scenario="sine", family="fourier", n=600, reps=60, max_dim=20, rules="aic", sweep=True)
    along = {row["multiple"]: row for row in record["sweep"]}
    assert record["lambda_star"] == pytest.approx(0.09 / 600)
    assert along[0.25]["complexity"] > 15 > 5 > along[2]["complexity"]
    last = record["excess_losses"][-1]
    assert [last["empirical"], last["true"]] == pytest.approx([20 * 0.09 / 600] * 2, rel=0.15)
    # n v̂ / σ² is χ² with D degrees of freedom, whose central moments are 2D and 12 D (D + 4).
    last = record["concentration"][-1]
    assert [last["norm_2"], last["norm_4"]] == pytest.approx([40**0.5, (12 * 20 * 24) ** 0.25], rel=0.25)
    assert last["bound_4"] == pytest.approx(80**0.5 + 4)


def test_a_smoother_explodes_at_the_minimal_constant_of_its_minimal_shape():
    record = oracle_check(scenario="sine", family="smoothing-spline", n=200, reps=8, rules="gcv", sweep=True)
    along = {row["multiple"]: row for row in record["sweep"]}
    assert along[0.75]["complexity"] > 50 > 20 > along[1.5]["complexity"]
    assert along[2]["final_ratio"] < 1.5


def test_a_sweep_claims_no_minimal_constant_that_theory_does_not_give():
    record = oracle_check(scenario="heteroscedastic", family="tree", n=100, reps=2, rules="bic", sweep=True)
    assert record["lambda_star"] is None
    assert record["sweep"][0]["lambda"] == pytest.approx(record["lambda_median"] / 4)


def test_the_interval_of_a_ratio_is_near_the_bootstraps(random):
    options = {"scenario": "sine", "family": "cosine", "n": 100, "max_dim": 12, "rules": ["aic"], "reps": 60}
    scores = experiment(**options).run(60, map).scores
    draws = random.integers(60, size=(4000, 60))
    expected = np.quantile(scores["aic"][draws].sum(axis=1) / scores["oracle"][draws].sum(axis=1), [0.025, 0.975])
    audit = oracle_check(**options)["rules"]["aic"]
    assert [audit["ratio_low"], audit["ratio_high"]] == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("name", ["outliers", "repeats"])
def test_each_rule_is_scored_by_the_fit_that_a_user_would_get(name):
    one = experiment(scenario=name, family="regressogram", n=200, rules=["slope", "aic"])
    draw, nodes = one.draw(0), one.population.nodes.matrix
    x, y = draw.x[0].values, draw.y[0].values
    ours, plain = (slope(x, y, family="regressogram", noise=noise) for noise in ("auto", "constant"))
    assert ours["noise"] != plain["noise"]
    bins = int(plain["baselines"]["aic"]["model"].split()[0])
    classical = slope(x, y, family="regressogram", noise="constant", max_dim=bins, factor=0.001)
    expected = one.population.excess(np.array([record.model.predict(nodes) for record in (ours, classical)]))
    scores = one.score(0)
    assert [scores["slope"], scores["aic"]] == pytest.approx(expected)


@pytest.mark.parametrize("name", ["outliers", "dependent", "repeats"])
def test_the_noise_model_saves_what_the_noise_costs_the_textbook(name):
    options = {"scenario": name, "family": "cosine", "n": 200, "reps": 6, "rules": ["slope", "aic"]}
    ours, plain = (oracle_check(**options, noise=noise)["rules"] for noise in ("auto", "constant"))
    assert ours["slope"]["risk"] < 0.7 * plain["slope"]["risk"]
    assert ours["aic"] == pytest.approx(plain["aic"])


def test_the_textbook_overfits_groups_that_slope_allows_for():
    rules = oracle_check(scenario="grouped", family="cosine", n=400, reps=8, rules=["slope", "aic"])["rules"]
    assert rules["slope"]["ratio"] < 2 < rules["aic"]["ratio"]


def test_an_average_is_held_against_every_model_of_every_list():
    one = experiment(scenario="rough", family="auto", n=100)
    draw, nodes, scores = one.draw(0), one.population.nodes.matrix, one.score(0)
    fits = [slope(draw.x[0].values, draw.y[0].values, family="auto", average=average) for average in (True, False)]
    expected = one.population.excess(np.array([fit.model.predict(nodes) for fit in fits]))
    assert [scores[rule] for rule in one.rules] == pytest.approx(expected)
    lists = [part.path for part in select_model(draw, one.slope).ensemble.parts if part.path]
    each = [one.population.excess(path.model(i)(nodes)) for path in lists for i in range(len(path.labels))]
    assert scores["oracle"] == pytest.approx(min(each))


@pytest.mark.parametrize(("rule", "code"), [("silverman", 3), ("pco", 0)])
def test_max_ratio_is_a_gate(run, rule, code):
    ran = run(f"oracle-check --scenario claw --reps 4 --rule {rule} --max-ratio 2 --format json")
    assert ran.code == code
    assert len(ran.record["failures"]) == (code == 3)


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("steps", None),
        ("sparse", "ridge"),
        ("sparse", "nested"),
        ("sparse-logistic", "ridge"),
        ("sine", "knn"),
        ("sine", "wavelet"),
        ("rough", "free-knot"),
        ("poisson", "additive"),
        ("bimodal", "kernel"),
        ("bimodal", "irregular-histogram"),
        ("bimodal", "histogram"),
        ("bimodal", "mixture"),
    ],
)
def test_other_families_join_the_audit(name, family):
    rule, max_dim = "pco-adaptive" if family == "kernel" else "slope", 6 if family == "mixture" else None
    record = oracle_check(scenario=name, family=family, n=150, reps=2, max_dim=max_dim, rules=rule)
    assert record["rules"][rule]["ratio"] < 6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scenario": "sine", "likelihood": "poisson"}, "needs counts"),
        ({"scenario": "sine", "likelihood": "gamma"}, "poisson"),
        ({"scenario": "claw", "loss": "logistic"}, "two classes"),
        ({"scenario": "logistic", "family": "knn"}, "cannot take the binomial"),
        ({"scenario": "logistic", "loss": "exponential", "likelihood": "binomial"}, "goes with"),
        ({"scenario": "logistic", "rules": "uniform", "n": 50}, "cannot be computed"),
        ({"scenario": "sparse", "family": "wavelet"}, "does not fit"),
        ({"scenario": "sine", "family": "auto", "sweep": True}, "one list"),
        ({"scenario": "sine", "family": "auto", "rules": "cv", "n": 50}, "choose from slope"),
    ],
)
def test_what_cannot_be_audited_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        oracle_check(**options)


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        ({"scenario": "repeats"}, "outside-theorem", "independent rows"),
        ({"scenario": "sine"}, "outside-theorem", "y is unbounded"),
        ({"scenario": "logistic", "loss": "squared"}, "outside-theorem", "mean square"),
        ({"scenario": "logistic", "loss": "exponential"}, "suprema-bounded", "from above"),
        ({"scenario": "sine", "constant": 0}, "at-edge", "end of the list"),
        ({"scenario": "poisson", "max_dim": None, "rules": "bic"}, "list-cut", "stops at 20"),
    ],
)
def test_the_limits_of_an_audit_are_named(options, code, words):
    record = oracle_check(**{"n": 40, "reps": 2, "max_dim": 2, "rules": "bartlett"} | options)
    assert words in {doubt["code"]: doubt["message"] for doubt in record["notes"] + record["warnings"]}[code]


@pytest.mark.parametrize("first", ["poisson --rule cv", "claw --rule silverman", "steps --rule bic"])
def test_a_classical_rule_can_make_the_selection_that_is_shown(run, tmp_path, first):
    ran = run(f"oracle-check --n 60 --reps 2 --output fit.csv --scenario {first}")
    assert f"selected by {first.split()[-1]}" in " ".join(ran.out.split())
    assert "this rule estimates no constant" in ran.out
    assert len((tmp_path / "fit.csv").read_text().splitlines()) > 2


@pytest.mark.parametrize("name", ["poisson", "logistic"])
def test_a_draw_scores_alike_in_another_process(name):
    one = experiment(scenario=name, n=50, max_dim=3, rules=["bic"])
    assert pickle.loads(cloudpickle.dumps(one)).score(1)["bic"] == pytest.approx(one.score(1)["bic"])


def test_a_file_is_its_own_population(sample_file, codes):
    data = sample_file("faithful.csv")
    record = oracle_check(data["eruptions"], data["waiting"], reps=2, max_dim=4, rules="bartlett")
    assert record["draws"] == {"n": 136, "reps": 2}
    larger = oracle_check(data["eruptions"], data["waiting"], n=200, reps=2, max_dim=4, rules="bartlett")
    assert codes(larger) - codes(record) == {"large-draws"}
    assert "smoothed-bootstrap" in codes(oracle_check(data["waiting"], reps=2, rules="pco"))


def test_an_identifier_in_a_file_is_a_group_for_slope_and_no_predictor(sample_file):
    data = sample_file("visits.csv")
    x = {"patient": np.arange(480) // 8, "age": data["age"], "week": data["week"]}
    assert (
        oracle_check(x, data["score"], family="ridge", reps=2, rules=["slope", "gcv"])["rules"]["slope"]["ratio"] < 1.5
    )


def test_two_classes_get_the_exponential_loss(random):
    x = random.random(3000)
    record = oracle_check(
        x, np.where(random.random(3000) < 0.1 + 0.8 * (x > 0.5), "yes", "no"), reps=2, max_dim=8, rules="bartlett"
    )
    assert "exponential loss" in record["assumed"]
    assert record["selected"]["bins"] == 2


def test_a_table_of_two_classes_under_the_logistic_loss(random, codes):
    x = random.random((6000, 2))
    y = np.where(random.random(6000) < 1 / (1 + np.exp(2 - 4 * x[:, 0])), "yes", "no")
    options = {"n": 300, "reps": 2, "rules": "bartlett"}
    record = oracle_check(x, y, likelihood="binomial", **options)
    assert (record["loss"], record["selected"]["variables"]) == ("logistic", ["x1"])
    assert codes(record) == {"binary-response", "subsampled", "suprema-bounded"}
    assert "other-likelihood" in codes(oracle_check(x[:600], y[:600], **options))


def test_classes_that_are_not_nested_have_only_the_slow_rule():
    options = {"scenario": "sine", "family": "regressogram", "n": 100, "reps": 2}
    with pytest.raises(InputError, match="not nested"):
        oracle_check(**options)
    assert oracle_check(**options, rules="uniform")["theorem"]["number"] == 1
    assert oracle_check(**options, dyadic=True)["theorem"]["number"] == 4


def test_ratios_that_rest_on_a_few_wild_fits_are_named(run, codes):
    line = "oracle-check sample_data/mcycle.csv --rule aic --reps 15 --format json"
    assert "wild-risks" in codes(run(line).record)
    assert "wild-risks" not in codes(run(f"{line} --max-dim 4").record)
