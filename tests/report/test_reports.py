"""The report agrees with itself, and says what was done with each option."""

import numpy as np
import pytest

from penalize_cli import pco, slope
from penalize_cli.data.doubts import warning
from penalize_cli.report.layout import _criterion
from penalize_cli.report.wording import sentence


def codes(record, kind="notes"):
    return [doubt["code"] for doubt in record[kind]]


def test_each_calibration_pays_for_leverage_as_the_answer_does(run):
    record = run("slope --shape D sample_data/mcycle.csv --format json").record
    assert "leverage" in codes(record)
    assert record["calibration"]["estimates"]["regression"]["model"] == record["selected"]["model"]


def test_a_smoother_gives_the_noise_in_the_units_of_y(run):
    shown = run("slope sample_data/mcycle.csv --family smoothing-spline").out
    assert float(shown.split("Noise     sd ")[1].split()[0]) == pytest.approx(22.5, abs=2)  # as mgcv has it


def test_the_leaves_of_a_tree(random):
    size, kind = np.arange(400.0), np.array(["a", "b"] * 200)
    y = 10 * (size > 99.5) + 3 * (size > 99.5) * (kind == "b") + 0.1 * random.standard_normal(400)
    leaves = slope({"size": size, "kind": kind}, y, family="tree")["selected"]["leaf_table"]
    assert [(leaf["where"], leaf["rows"], round(leaf["fitted"])) for leaf in leaves] == [
        ("size ≤ 99.5", 100, 0),
        ("size > 99.5 and kind ≠ b", 150, 10),
        ("size > 99.5 and kind = b", 150, 13),
    ]


def test_cross_validation_of_a_series_is_refused(run):
    ran = run("slope sample_data/nile.csv --family changepoints --cv 3")
    assert ran.code == 2
    assert "--cv" in ran.err


def test_a_cramped_mixture_names_the_leaner_forms(random):
    assert "covariance=tied" in str(slope(random.standard_normal((100, 5)), family="mixture")["warnings"])


def test_a_local_fit_of_two_levels_is_their_share(random):
    x = random.random(300)
    won = random.random(300) < x
    words, numbers = pco(x, np.where(won, "won", "lost")), pco(x, 1.0 * won)
    assert "binary-response" in codes(words)
    assert words.model.predict([0.2, 0.8]) == pytest.approx(numbers.model.predict([0.2, 0.8]))


def test_an_audit_names_an_absurd_response(run, save, random):
    file = save(x=random.random(200), y=np.r_[random.random(199), 1e30])
    record = run(f"oracle-check {file} --y y --rule cp --reps 3 --format json").record
    assert "in row 200" in record["warnings"][codes(record, "warnings").index("outliers")]["message"]


@pytest.mark.parametrize(("left", "written"), [(2468.0, "2470"), (2.468, "2.47"), (2.468e12, "2.47e+12")])
def test_a_sentence_rounds_without_an_exponent_where_it_can(left, written):
    assert f" {written}" in sentence(warning("no-linear-tail.neighbours", left=left, local=1.0))


@pytest.mark.parametrize(("best", "is_explained"), [(0.9, True), (1.1, False)])
def test_an_average_that_trails_its_best_part_is_explained(best, is_explained):
    table = [{"criterion": 1.0, "selected": True}, {"criterion": best, "selected": False}]
    record = {"table": table, "selected": {"parts": []}, "calibration": {"method": "v-fold"}}
    assert ("pays for choosing" in _criterion(record, all_rows=True).caption) == is_explained
