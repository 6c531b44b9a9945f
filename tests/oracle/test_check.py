from dataclasses import replace

import numpy as np
import pytest

from penalize_cli import InputError, oracle_check
from penalize_cli.oracle.scenarios import MARRON_WAND, scenario
from penalize_cli.oracle.theorems import THEOREMS

TABLE = {"contrast": [1.0, 0.5, 0.45, 0.44], "epsilon": [0.01, 0.02, 0.03, 0.04]}


@pytest.mark.parametrize("name", ["sine", "rough", "heteroscedastic", "heavy-tailed", "classification"])
def test_the_conditions_mostly_hold_and_then_so_does_the_bound(name):
    for theorem in oracle_check(scenario=name, n=200, reps=60, rules="bartlett")["theorems"].values():
        assert theorem["violations"] == 0
        assert 48 <= theorem["conditions_held"] <= theorem["bound_held"]


@pytest.mark.parametrize("rule", THEOREMS)
def test_a_penalty_far_too_small_breaks_the_bound(rule, codes):
    record = oracle_check(scenario="sine", n=400, reps=20, rules=rule, constant=1e-6)
    assert record["theorem"]["bound_held"] == record["theorem"]["conditions_held"] == 0
    assert "conditions-failed" in codes(record)


def test_a_false_theorem_is_caught(run, monkeypatch):
    monkeypatch.setitem(THEOREMS, "bartlett", replace(THEOREMS["bartlett"], in_bound=0))
    ran = run("oracle-check --scenario sine --n 200 --reps 10 --rule bartlett --format json")
    assert ran.code == 3
    assert ran.record["theorem"]["violations"] > 0


def test_the_rates():
    rates = oracle_check(scenario="sine", n=[200, 800, 3200], reps=40, rules="bartlett", max_dim=8)["rates"]
    assert rates["estimation_error"]["exponent"] == pytest.approx(-1, abs=0.15)
    assert rates["uniform_deviation"]["exponent"] == pytest.approx(-0.5, abs=0.12)


def test_the_sweep_shows_the_explosion_and_the_two_excess_losses():
    record = oracle_check(scenario="sine", family="cosine", n=600, reps=40, rules="slope", sweep=True)
    along = {row["multiple"]: row for row in record["sweep"]}
    assert along[0.5]["complexity"] > 8 * along[2]["complexity"]
    assert along[2]["ratio"] < min(along[1]["ratio"], 2)
    last = record["excess_losses"][-1]
    assert [last["empirical"], last["true"]] == pytest.approx([last["D"] * 0.09 / 600] * 2, rel=0.3)


@pytest.mark.parametrize(("rule", "code"), [("silverman", 3), ("pco", 0)])
def test_max_ratio_is_a_gate(run, rule, code):
    ran = run(f"oracle-check --scenario claw --reps 10 --rule {rule} --max-ratio 2 --format json")
    assert ran.code == code
    assert len(ran.record["failures"]) == (code == 3)


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("steps", None),
        ("sparse", None),
        ("sparse", "ridge"),
        ("sparse", "nested"),
        ("sine", "knn"),
        ("sine", "tree"),
        ("sine", "smoothing-spline"),
        ("sine", "local-linear"),
        ("bimodal", "histogram"),
        ("bimodal", "mixture"),
    ],
)
def test_other_families_join_the_audit(name, family):
    record = oracle_check(scenario=name, family=family, n=150, reps=4, max_dim=6 if family == "mixture" else None)
    assert record["rules"]["slope"]["ratio"] < 6


def test_a_file_is_its_own_population(sample_file, codes):
    data = sample_file("faithful.csv")
    assert oracle_check(data["eruptions"], data["waiting"], reps=10, rules="bartlett")["draws"] == {
        "n": 136,
        "reps": 10,
    }
    assert "smoothed-bootstrap" in codes(oracle_check(data["waiting"], reps=3))


def test_two_classes_get_the_exponential_loss(random):
    x = random.random(3000)
    record = oracle_check(
        x, np.where(random.random(3000) < 0.1 + 0.8 * (x > 0.5), "yes", "no"), reps=5, rules="bartlett"
    )
    assert "exponential loss" in record["assumed"]
    assert record["selected"]["bins"] == 2


def test_classes_that_are_not_nested_have_only_the_slow_rule():
    options = {"scenario": "sine", "family": "regressogram", "n": 300, "reps": 5}
    with pytest.raises(InputError, match="not nested"):
        oracle_check(**options)
    assert oracle_check(**options, rules="uniform")["theorem"]["number"] == 1
    assert oracle_check(**options, dyadic=True)["theorem"]["number"] == 4


def test_a_users_table():
    record = oracle_check(**TABLE, risk=[1.0, 0.52, 0.5, 0.51])
    assert [row["penalty"] for row in record["table"]] == pytest.approx([0.035, 0.07, 0.105, 0.14])
    assert record["selected"]["complexity"] == 3
    assert record["inequality"] == pytest.approx(
        {"risk": 0.5, "bound": 0.7, "slack": 0.2, "holds": True, "exact": False}
    )
    assert oracle_check(**TABLE, risk=[1.0, 0.52, 0.9, 1.0])["failures"]


def test_an_epsilon_that_falls():
    falling = TABLE | {"epsilon": [0.01, 0.03, 0.02, 0.04]}
    with pytest.raises(InputError, match="Theorem 4 needs it to rise"):
        oracle_check(**falling)
    assert oracle_check(**falling, rules="uniform")["selected"]["complexity"] == 3


@pytest.mark.parametrize("name", MARRON_WAND)
def test_the_draws_follow_the_density(random, name):
    population = scenario(name, 0, np.empty(0))
    x = np.sort(population.draw(random, 20_000).x[0].values)
    shares = np.searchsorted(x, population.nodes.x[0].values) / len(x)
    assert np.abs(shares - np.cumsum(population.weights * population.truth)).max() < 0.02


def test_ratios_that_rest_on_a_few_wild_fits_are_named(run, codes):
    line = "oracle-check sample_data/mcycle.csv --rule aic --reps 30 --format json"
    assert "wild-risks" in codes(run(line).record)
    assert "wild-risks" not in codes(run(f"{line} --max-dim 4").record)
