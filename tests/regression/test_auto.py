"""`auto` on a curve: its weights, its report, its saved model and its band."""

import csv
from dataclasses import replace

import numpy as np
import pytest

import penalize_cli as penalize
from penalize_cli.regression.auto import curves as auto
from penalize_cli.regression.families import curves
from penalize_cli.regression.families.searched import settled
from penalize_cli.selection.catalogue import FAMILIES

X = np.linspace(0, 1, 300)
SIGNALS = {"free-knot": 2.0 * (X > 0.3) - 3 * (X > 0.62), "fourier": np.sin(2 * np.pi * X), "polynomial": 4 * X**2}


def weights(record):
    return {part["family"]: part["weight"] for part in record["selected"]["parts"]}


def fit(x, y, **options):
    return penalize.slope(x, y, family="auto", **options)


@pytest.mark.parametrize("family", SIGNALS)
def test_the_family_that_holds_the_signal_leads(random, family):
    record = fit(X, SIGNALS[family] + 0.2 * random.standard_normal(300))
    assert next(iter(weights(record))) == family
    assert sum(weights(record).values()) == pytest.approx(1)
    assert 300 * record["lambda_hat"] == pytest.approx(0.04, rel=0.2)
    assert np.mean((record.model.predict(X) - SIGNALS[family]) ** 2) < 12 * 0.04 / 300


def test_no_average_keeps_the_best_part_alone(random):
    y = np.exp(3 * X) + random.standard_normal(300)
    averaged, alone = fit(X, y), fit(X, y, average=False)
    assert len(weights(averaged)) > 1
    assert alone["selected"]["parts"] == [averaged["selected"]["parts"][0] | {"weight": 1}]


def test_units_origin_and_order_change_nothing(random):
    y = np.sin(7 * X) + (X > 0.5) + 0.3 * random.standard_normal(300)
    plain, moved = fit(X, y), fit(1e9 + 1e6 * X[::-1], 1e-8 * y[::-1] + 1e-5)
    assert weights(moved) == pytest.approx(weights(plain), abs=1e-3)


def test_the_noise_is_not_read_where_a_search_has_eaten_it():
    df = np.array([1.0, 10, 20, 240])
    assert settled(np.array([5000.0, 490, 470, 10]), df, 2 * df, 500) == 1


def test_without_noise_the_exact_model_stands_alone(codes):
    record = fit(X, SIGNALS["free-knot"])
    assert (record["selected"]["model"], "exact-fit" in codes(record)) == ("free-knot: 2 jumps", True)


def test_the_report_the_figure_and_the_saved_model_agree(run, save, random, tmp_path):
    save(x=X, y=np.exp(3 * X) + random.standard_normal(300))
    ran = run("slope data.csv --family auto --interval 0.95 --save m.json --output o.csv --plot p.svg")
    assert "Families" in ran.out
    assert "Weight of each family" in (tmp_path / "p.svg").read_text()
    written = np.genfromtxt(tmp_path / "o.csv", delimiter=",", names=True)
    predicted = list(csv.DictReader(run("predict m.json data.csv --interval 0.95").out.splitlines()))
    for column in ("fitted", "lower", "upper"):
        assert [float(row[column]) for row in predicted] == pytest.approx(written[column])


def test_the_band_covers_the_curve(random):
    truth, covered = np.sin(8 * X) + np.abs(X - 0.5), []
    for _ in range(5):
        band = fit(X, truth + 0.3 * random.standard_normal(300)).model.predict_columns(X, interval=0.9)
        covered.append((band["lower"] <= truth) & (truth <= band["upper"]))
    assert 0.83 < np.mean(covered) < 0.99


def test_a_best_model_at_the_end_of_its_list_is_doubted(random, monkeypatch):
    monkeypatch.setattr(auto, "MEMBERS", ["polynomial"])
    monkeypatch.setitem(auto.SMOOTHERS, "polynomial", 4)
    record = fit(X, 40 * (X - 0.5) ** 3 + 0.1 * random.standard_normal(300))
    assert [doubt["code"] for doubt in record["warnings"]] == ["at-edge"]


def test_a_signal_that_one_family_alone_can_follow_is_not_taken_for_noise(random):
    x = np.arange(400.0)
    record = fit(x, np.sin(1.1 * x) + 0.2 * random.standard_normal(400))
    assert np.mean((record.model.predict(x) - np.sin(1.1 * x)) ** 2) < 0.025
    assert 400 * record["lambda_hat"] == pytest.approx(0.04, rel=0.4)


def test_a_family_whose_list_is_built_but_whose_model_fails_is_left_out(random, monkeypatch):
    def singular(_):
        return np.linalg.inv(np.zeros((2, 2)))

    sound = FAMILIES["fourier"]
    monkeypatch.setitem(
        curves.FAMILIES, "fourier", replace(sound, build=lambda *a: replace(sound.build(*a), model=singular))
    )
    record = fit(X, SIGNALS["fourier"] + 0.2 * random.standard_normal(300))
    assert [note["code"] for note in record["notes"]] == ["family-failed"]
    assert "fourier" not in weights(record)


def test_no_effect_of_a_group_takes_an_amount_below_zero(random):
    groups = np.arange(300) % 30
    y = np.maximum(3 * X - 1 + random.standard_normal(30)[groups] + 0.1 * random.standard_normal(300), 0)
    assert fit(X, y, groups=groups).model.predict(X, groups).min() == 0


def test_overdispersed_counts_are_averaged_under_their_dispersion(random):
    record = fit(X, 4 * random.poisson(np.exp(1 + X)), likelihood="poisson")
    assert record["selected"]["dispersion"] == pytest.approx(4, rel=0.25)
    assert record.model.predict([0.5]) == pytest.approx(4 * np.exp(1.5), rel=0.15)


def test_rows_left_out_by_the_formula_are_those_of_fresh_fits(random, monkeypatch):
    monkeypatch.setattr(auto, "MEMBERS", ["polynomial"])
    monkeypatch.setitem(auto.SMOOTHERS, "polynomial", 3)
    x = np.sort(random.random(30))
    y = 20 * x * (x - 1) + 0.3 * random.standard_normal(30)
    errors = [y[i] - np.polyval(np.polyfit(np.delete(x, i), np.delete(y, i), 2), x[i]) for i in range(30)]
    assert fit(x, y, noise="constant")["held_out"]["loss"] == pytest.approx(np.mean(np.square(errors)))


def test_a_response_that_is_never_negative_is_never_predicted_so(random):
    y = np.maximum(np.sin(9 * X) + 0.1 * random.standard_normal(300), 0)
    predicted = fit(X, y).model.predict_columns(X, interval=0.9)
    assert min(predicted[column].min() for column in ("fitted", "lower", "new_lower")) == 0


def test_nor_is_its_quantile_in_a_group_of_zeros(random):
    group = np.arange(300) % 20
    y = np.maximum(np.sin(9 * X) + np.linspace(-2, 1, 20)[group] + 0.1 * random.standard_normal(300), 0)
    model = fit(X, y, quantile=0.3, groups=group).model
    assert model.predict({"x": X, "group": group}).min() == 0
