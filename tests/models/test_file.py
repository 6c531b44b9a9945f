"""A saved model predicts what the selected one does, now and in every later release."""

import json
import pickle
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import penalize_cli
from penalize_cli import InputError
from penalize_cli.losses import BINOMIAL
from penalize_cli.models.curves import Pieces
from penalize_cli.models.file import read_models, write_models
from penalize_cli.models.groups import Models
from penalize_cli.selection.catalogue import FAMILIES

# Files that version 1 wrote, each with some rows and what it predicted for them. They are never written again.
VERSION_1 = sorted((Path(__file__).parent / "version1").glob("*.model.json"))
REGRESSIONS = [name for name, family in FAMILIES.items() if family.is_regression]
every_file = pytest.mark.parametrize("path", VERSION_1, ids=lambda path: path.name.partition(".")[0])


def example(path):
    return json.loads(path.with_name(path.name.replace(".model", ".expected")).read_text())


@every_file
def test_a_version_1_file_predicts_what_it_did(path):
    case = example(path)
    predicted = penalize_cli.load(path).predict_columns(case["rows"], case["interval"])
    for name, values in case["predicted"].items():
        assert predicted[name] == pytest.approx(np.array(values, float), rel=1e-8, abs=1e-12, nan_ok=True)


@pytest.mark.parametrize("family", REGRESSIONS)
def test_a_saved_regression_gives_the_output_again(run, save, random, family):
    x, site = random.random(90), random.choice(["b", "c", "a"], 90)
    more = {"site": site} if FAMILIES[family].kind == "predictors" else {}
    name = save(x=1e9 + x, **more, y=np.sin(5 * x) + (site == "c") * bool(more) + 0.2 * random.standard_normal(90))
    line = f"slope {name} --y y --all-columns --family {family} --interval 0.9 --save m.json --output out.csv"
    assert run(line).code == 0
    out, model = np.genfromtxt("out.csv", delimiter=",", names=True), penalize_cli.load("m.json")
    again = pickle.loads(pickle.dumps(model)).predict_columns({"x": 1e9 + x[::-1], "site": site[::-1]}, 0.9)
    for column in ("fitted", "lower", "upper"):
        assert again[column][::-1] == pytest.approx(out[column], abs=1e-9)


NOISES = {
    "none of the signal": lambda z, x: 100 * z,
    "varying": lambda z, x: z * np.exp(2 * x),
    "dependent": lambda z, x: np.convolve(z, np.ones(6) / 3, "same"),
    "outliers": lambda z, x: z + 60 * (np.arange(len(z)) % 40 == 7),
    "skewed": lambda z, x: np.exp(z),
    "copies": lambda z, x: z,
    "rare outcomes": lambda z, x: z,
}


@pytest.mark.parametrize("family", REGRESSIONS)
def test_every_family_under_every_noise_opens_again(tmp_path, family):
    for seed, (name, noise) in enumerate(NOISES.items()):
        random = np.random.default_rng(seed)
        x = random.random((80, 2 if FAMILIES[family].kind == "predictors" else 1)).round(2)
        x[:, 0].sort()
        y = (np.sin(5 * x[:, 0]) + 0.2 * noise(random.standard_normal(80), x[:, 0])).round(1)
        if name == "copies":
            x, y = x.repeat(2, axis=0), y.repeat(2) + random.random(80).repeat(2) / 10
        if name == "rare outcomes" and FAMILIES[family].takes(BINOMIAL):
            y = 1.0 * (np.arange(80) % 20 == 0)
        model = penalize_cli.slope(x, y, family=family).model
        model.save(tmp_path / "m.json")
        again = penalize_cli.load(tmp_path / "m.json").predict_columns(x, 0.9)
        for column, values in model.predict_columns(x, 0.9).items():
            assert again[column] == pytest.approx(values), (name, column)


def test_a_model_that_would_not_open_is_not_written(tmp_path):
    (model,) = read_models(VERSION_1[0]).members.values()
    with pytest.raises(InputError, match="cannot be saved"):
        write_models(tmp_path / "m.json", Models.single(replace(model, variables=model.variables * 2)))
    assert not (tmp_path / "m.json").exists()


def test_breaks_that_tie_within_rounding_are_sound():
    assert Pieces.through(0, 1, np.array([0, 0.5 + 1e-15, 0.5, 1]), np.arange(4.0)).is_sound(1)


@pytest.mark.parametrize("family", ["nested", "tree", "knn"])
def test_an_unseen_level_gets_the_average_of_the_known_ones(random, family):
    site = np.repeat(["a", "b", "c"], [60, 30, 30])
    y = 10 * (site == "b") + 2 * (site == "c") + 0.1 * random.standard_normal(120)
    model = penalize_cli.slope({"site": site, "z": random.random(120)}, y, family=family).model
    *known, unseen = model.predict({"site": ["a", "b", "c", "new"], "z": [0.5] * 4})
    assert unseen == pytest.approx(np.dot(known, [0.5, 0.25, 0.25]))
    assert unseen == pytest.approx(3, abs=0.1)


def test_past_its_range_a_curve_keeps_its_end_value(random):
    x = np.linspace(0, 1, 100)
    found = penalize_cli.slope(x, x**3 + 0.01 * random.standard_normal(100), shape="D").model.predict_columns(
        [-5, 0, 1, 1e9]
    )
    assert found["fitted"] == pytest.approx(found["fitted"][[1, 1, 2, 2]])
    assert found["outside"].tolist() == [1, 0, 0, 1]


def test_dates_with_a_time_of_day_are_read_in_the_models_days():
    model = penalize_cli.slope(np.datetime64("2024-01-01") + np.arange(50), np.arange(50), shape="D").model
    assert model.predict(np.array(["2024-01-11T12"], "M8[h]")) == pytest.approx(10.5)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[:200], "cut short"),
        (lambda text: "[1]", "not a model"),
        (lambda text: "[" * 100_000, "not JSON"),
        (lambda text: text.replace('"version": 1', '"version": 3'), "upgrade"),
        (lambda text: re.sub(r'"intercept": [^,}]+', '"intercept": NaN', text), "intercept"),
        (lambda text: re.sub(r'"coefficients": \[[^,]+', '"coefficients": [1e999', text, count=1), "coefficients"),
        (lambda text: re.sub(r'"coefficients": \[[^,]+,', '"coefficients": [', text, count=1), "damaged"),
        (lambda text: text.replace('"series"', '"os.system"'), "os.system"),
        (lambda text: text.replace('"period"', '"phase": 1, "period"'), "phase"),
    ],
)
def test_a_damaged_file_is_refused_with_the_cause(tmp_path, spoil, cause):
    (tmp_path / "m.json").write_text(spoil((VERSION_1[0].parent / "polynomial.model.json").read_text()))
    with pytest.raises(InputError, match=cause):
        penalize_cli.load(tmp_path / "m.json")


def lists_in(value):
    """The lists of numbers in a file's content; of a list of lists or of objects, those in the first."""
    if isinstance(value, list) and value:
        yield from [value] if isinstance(value[0], int | float) else lists_in(value[0])
    for item in value.values() if isinstance(value, dict) else ():
        yield from lists_in(item)


@every_file
def test_an_array_that_is_cut_short_is_damage(tmp_path, path):
    content = json.loads(path.read_text())
    for items in lists_in(content["models"][0]["function"]):
        last = items.pop()
        (tmp_path / "m.json").write_text(json.dumps(content))
        items.append(last)
        with pytest.raises(InputError, match="damaged"):
            penalize_cli.load(tmp_path / "m.json")


def test_a_variable_that_stands_twice_is_damage(tmp_path, random):
    penalize_cli.slope(random.random((50, 2)), random.random(50), shape="D").model.save(path := tmp_path / "m.json")
    path.write_text(path.read_text().replace('"x2"', '"x1"'))
    with pytest.raises(InputError, match="damaged"):
        penalize_cli.load(path)


ODD = st.sampled_from([None, True, -1, 0, 7, 10**400, 1e308, -1e-308, 0.5, "", "a", [], [[]], [0], [[1, 2], [3]], {}])


@every_file
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@settings(max_examples=25)
@given(data=st.data())
def test_any_change_to_a_file_gives_predictions_or_a_message(tmp_path_factory, path, data):
    content = holder = json.loads(path.read_text())
    key = "models"
    while isinstance(inner := holder[key], dict | list) and inner and data.draw(st.integers(0, 9)) < 9:
        holder, key = inner, data.draw(st.sampled_from(list(inner) if isinstance(inner, dict) else [0, -1]))
    holder[key] = data.draw(ODD)
    changed, case = tmp_path_factory.getbasetemp() / path.name, example(path)
    changed.write_text(json.dumps(content))
    try:
        predicted = penalize_cli.load(changed).predict_columns(case["rows"], case["interval"])
    except InputError:
        return
    assert {len(values) for values in predicted.values()} == {len(next(iter(case["rows"].values())))}


@settings(max_examples=100)
@given(st.sampled_from(VERSION_1), st.floats(0, 1), st.binary(max_size=2) | st.sampled_from([b"-", b"9", b"e9", b"."]))
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_any_damaged_bytes_give_predictions_or_a_message(tmp_path_factory, path, where, patch):
    content, case = path.read_bytes(), example(path)
    start = int(where * len(content))
    (changed := tmp_path_factory.getbasetemp() / path.name).write_bytes(content[:start] + patch + content[start + 1 :])
    try:
        predicted = penalize_cli.load(changed).predict_columns(case["rows"], case["interval"])
    except InputError:
        return
    assert {len(values) for values in predicted.values()} == {len(next(iter(case["rows"].values())))}


@given(st.binary(max_size=40))
def test_any_bytes_are_refused(tmp_path_factory, content):
    (path := tmp_path_factory.getbasetemp() / "bytes.json").write_bytes(content)
    with pytest.raises(InputError, match="model"):
        penalize_cli.load(path)


@pytest.mark.parametrize("line", ["sample_data/spline_fits.csv", "sample_data/nile.csv --family changepoints"])
def test_what_has_no_model_cannot_be_saved(run, line):
    ran = run(f"slope {line} --save m.json")
    assert (ran.code, "has none" in ran.err, Path("m.json").exists()) == (2, True, False)
