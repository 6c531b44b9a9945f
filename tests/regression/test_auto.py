"""`family=auto`: its weights, its report, its saved model and its band."""

import csv
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import penalize_cli as penalize
from penalize_cli.data.errors import InputError
from penalize_cli.regression import members as auto
from penalize_cli.regression.families import curves
from penalize_cli.regression.families.searched import settled
from penalize_cli.selection.average import Averaged
from penalize_cli.selection.catalogue import FAMILIES
from penalize_cli.selection.weights import Average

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
    assert "The answer rests" in ran.out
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


def test_an_interaction_goes_to_the_gaussian_process_and_survives_saving(random, tmp_path):
    x, new = random.standard_normal((2, 150, 3))
    record = fit(x, x[:, 0] * x[:, 1] + 0.3 * random.standard_normal(150))
    assert weights(record)["gaussian-process"] > 0.8
    assert np.mean((record.model.predict(new) - new[:, 0] * new[:, 1]) ** 2) < 0.2
    record.model.save(tmp_path / "m.json")
    assert penalize.load(tmp_path / "m.json").predict(new) == pytest.approx(record.model.predict(new))


def test_a_sparse_truth_among_more_columns_than_rows_is_not_overfitted(random):
    x, new = random.standard_normal((2, 60, 80))
    record = fit(x, 2 * x[:, 0] - 2 * x[:, 1] + random.standard_normal(60))
    assert np.mean((record.model.predict(new) - 2 * new[:, 0] + 2 * new[:, 1]) ** 2) < 0.6


def test_overdispersed_counts_are_averaged_under_their_dispersion(random):
    x = random.standard_normal((200, 2))
    record = fit(x, 4 * random.poisson(np.exp(1 + 0.5 * x[:, 0])), likelihood="poisson")
    assert record["selected"]["dispersion"] == pytest.approx(4, rel=0.25)
    assert record.model.predict(np.array([[1.0, 0.0]])) == pytest.approx(4 * np.exp(1.5), rel=0.15)


def test_a_family_that_fails_or_is_too_slow_is_named_and_the_run_goes_on(random, monkeypatch):
    def fail(*_):
        raise np.linalg.LinAlgError("no convergence")

    monkeypatch.setitem(curves.FAMILIES, "fourier", replace(FAMILIES["fourier"], build=fail))
    monkeypatch.setitem(auto.CURVES, "wavelet", auto.Member(slow=lambda rows, columns: True))
    record = fit(X, X + random.standard_normal(300), shape="D")
    notes = {note["code"]: note["message"] for note in record["notes"]}
    assert "fourier" in notes["family-failed"]
    assert "wavelet" in notes["family-skipped"]
    assert "shape" in notes["option-ignored"]
    assert set(weights(record)) <= {"polynomial", "smoothing-spline", "free-knot"}


def test_a_best_model_at_the_end_of_its_list_is_doubted(random, monkeypatch):
    monkeypatch.setattr(auto, "CURVES", {"polynomial": auto.Member(size=4)})
    record = fit(X, 40 * (X - 0.5) ** 3 + 0.1 * random.standard_normal(300))
    assert [doubt["code"] for doubt in record["warnings"]] == ["at-edge"]


def test_cross_validation_is_for_one_family(random):
    with pytest.raises(InputError, match="name a"):
        fit(X[:40], random.random(40), cv=3)


def test_a_signal_that_one_family_alone_can_follow_is_not_taken_for_noise(random):
    x = np.arange(400.0)
    record = fit(x, np.sin(1.1 * x) + 0.2 * random.standard_normal(400))
    assert np.mean((record.model.predict(x) - np.sin(1.1 * x)) ** 2) < 0.025
    assert 400 * record["lambda_hat"] == pytest.approx(0.04, rel=0.4)


def test_the_additive_family_pays_for_tuning_its_terms_on_few_rows():
    sds = []
    for seed in range(4):
        random = np.random.default_rng([0, 30, 10, seed])
        x = random.standard_normal((30, 10)) + random.standard_normal((30, 1))
        record = fit(x, x[:, :3].sum(axis=1) / 2 + (noise := random.standard_normal(30)), noise="constant")
        sds.append(record["noise"]["sd"] / noise.std(ddof=1))
    assert np.mean(sds) == pytest.approx(1, abs=0.15)


def test_an_average_takes_from_its_residuals_what_nested_projections_would():
    parts, shares = [SimpleNamespace(df=2), SimpleNamespace(df=20)], np.array([0.7, 0.3])
    hat = shares @ [np.arange(30) < part.df for part in parts]
    averaged = Averaged(None, None, 0, 1, parts, None, Average(shares, 8, 0))
    assert 30 - averaged.freedom == pytest.approx(np.sum((1 - hat) ** 2))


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


def test_an_average_that_holds_constants_survives_saving_under_a_likelihood(random, tmp_path):
    x = random.standard_normal((100, 4))
    record = fit(x, 1.0 * (np.arange(100) < 2), likelihood="binomial")
    assert "0 variables" in [part["model"] for part in record["selected"]["parts"]]
    record.model.save(tmp_path / "m.json")
    assert penalize.load(tmp_path / "m.json").predict(x) == pytest.approx(record.model.predict(x))
