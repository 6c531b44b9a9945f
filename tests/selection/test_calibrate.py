from pathlib import Path

import numpy as np
import pytest

from penalize_cli import InputError, slope
from penalize_cli.models.path import ModelPath, Shapes, VFold
from penalize_cli.selection.calibrate import calibrate

D = np.arange(1, 61)

# What R's capushe 1.1.3 answers on the simulated tables in tests/data.
CAPUSHE = [
    (0, "ddse", "M12", 0.7820502962),
    (1, "ddse", "M3", 0.924580334),
    (2, "ddse", "M14", 0.6160085665),
    (3, "ddse", "M12", 1.159442342),
    (0, "jump", "M12", 0.498395),
    (1, "jump", "M3", 0.8033355197),
    (3, "jump", "M12", 1.093116005),
]


def table(number):
    return Path(__file__).parent.parent / "data" / f"models_{number}.csv"


def sound(random):
    """Twelve strong terms, then a slope of −1."""
    return -np.cumsum(np.where(D <= 12, 30, random.chisquare(8, len(D)) / 8))


@pytest.mark.parametrize(("number", "method", "model", "constant"), CAPUSHE)
def test_capushes_answers(run, number, method, model, constant):
    record = run(f"slope {table(number)} --calibration {method} --format json").record
    assert (record["selected"]["model"], record["lambda_hat"]) == (model, pytest.approx(constant, rel=1e-8))


def test_a_tied_jump_takes_the_smaller_constant_and_names_capushes(run):
    record = run(f"slope {table(2)} --calibration jump --format json").record
    assert record["lambda_hat"] < 1
    assert "capushe would take 1.978" in record["notes"][0]["message"]


@pytest.mark.parametrize("method", ["consensus", "jump", "threshold", "window", "regression", "ddse"])
def test_every_method_recovers_the_slope(random, method):
    record = slope(contrast=sound(random), complexity=D, calibration=method)
    assert record["lambda_hat"] == pytest.approx(1, abs=0.2)
    assert record["lambda_used"] == 2 * record["lambda_hat"]
    assert (record["selected"]["complexity"], record["verdict"]) == (12, "ok")


def test_order_repeats_and_failed_fits_change_nothing(random, codes):
    contrast, order = sound(random), random.permutation(62)
    messy = slope(contrast=np.r_[contrast, contrast[20] + 5, np.inf][order], complexity=np.r_[D, 21, 61][order])
    assert messy["lambda_hat"] == slope(contrast=contrast, complexity=D)["lambda_hat"]
    assert codes(messy) == {"rows-dropped"}


def test_two_constants():
    second = D * np.log(200 / D)
    contrast = 500 * np.exp(-D) - 2 * D - 0.5 * second
    record = slope(contrast=contrast, complexity=D, shape=["D", "D*log(n/D)"], n=200)
    assert record["calibration"]["constants"] == pytest.approx([2, 0.5], rel=1e-4)


def test_a_negative_constant_is_set_to_zero(codes):
    contrast = 500 * np.exp(-D) - 2 * D + 0.2 * D * np.log(200 / D)
    record = slope(contrast=contrast, complexity=D, shape=["D", "D*log(n/D)"], n=200)
    assert (record["calibration"]["constants"][1], "constant-dropped" in codes(record)) == (0, True)


@pytest.mark.parametrize(
    ("code", "spoil"),
    [
        ("no-linear-tail", lambda c: 100 / np.sqrt(D)),
        ("worse-fits", lambda c: c + 15 * np.isin(D, [45, 52])),
        ("short-list", lambda c: c[8:16]),
    ],
)
def test_unsound_lists_are_doubted(random, codes, code, spoil):
    contrast = spoil(sound(random))
    record = slope(contrast=contrast, complexity=D[: len(contrast)])
    assert record["verdict"] == "doubtful"
    assert code in codes(record)


def test_models_past_the_peak_of_the_shape_are_dropped_and_named(random):
    record = slope(contrast=sound(random), complexity=D, shape="D*(100-D)")
    assert len(record["table"]) == 50
    assert "complexity=51" in record["notes"][0]["message"]


def test_a_rising_contrast_is_refused(random):
    with pytest.raises(InputError, match="log-likelihood"):
        slope(contrast=-sound(random), complexity=D)


def test_a_log_likelihood_is_negated(run, save, random):
    name = save(k=D, logLik=-sound(random))
    assert run(f"slope {name} --format json").record["selected"]["complexity"] == 12


@pytest.mark.parametrize(("true_slope", "code"), [(1.0, 0), (0.3, 3)])
def test_validation_tests_the_line_on_larger_models(run, save, random, true_slope, code):
    contrast, far = sound(random), np.array([150, 200, 300])
    save("list.csv", D=D, contrast=contrast)
    save("larger.csv", D=far, contrast=contrast[-1] - true_slope * (far - 60))
    assert run("slope list.csv --validate larger.csv --strict").code == code


def test_the_v_fold_penalty_is_the_gap_between_the_losses():
    fitted = 1 / D
    held_out = fitted + D / 400  # least at D = 20
    path = ModelPath(list(map(str, D)), D, fitted, Shapes.of("D", D), 800, dict, calibration=VFold(fitted, held_out))
    found = calibrate(path)
    assert (found.method, D[found.index], found.doubts) == ("v-fold", 20, [])
    assert found.constant == pytest.approx(1 / 800)
    assert path.contrast + found.penalty == pytest.approx(held_out)
