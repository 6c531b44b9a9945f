"""Effects, importance and pairs, against functions whose parts are known."""

import csv
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from penalize_cli import slope
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.missing import filled
from penalize_cli.losses import BINOMIAL, GAUSSIAN, POISSON
from penalize_cli.losses.multinomial import Multinomial
from penalize_cli.models.held_out import HeldOut
from penalize_cli.regression.explain.curves import Curves
from penalize_cli.regression.explain.importance import Explanation
from penalize_cli.selection.regression import Choice, Fit


def wrapped(function, is_additive=False):
    function.is_additive = is_additive
    return function


def explained(function, x, y, loss=GAUSSIAN, is_additive=False):
    """`x` is a matrix, or columns."""
    columns = Data.of_arrays(x).x if isinstance(x, np.ndarray) else x
    data = filled(Data(tuple(columns), (Column("y", y),), loss=loss))
    held = HeldOut.of("rows", data, [np.arange(data.n)], [wrapped(function, is_additive)])
    found = Explanation(SimpleNamespace(rows=data, held_out=held, freedom=1, choice=Choice(1, None)))
    return found.importance, found.interactions, found.effects


def shares_of(record):
    return {item["variable"]: item["share"] for item in record["selected"]["importance"]}


def rows_of(name):
    return list(csv.DictReader(Path(name).read_text().splitlines()))


def test_shares_are_the_variances_of_the_parts(random):
    def truth(x):
        return 2 * x[:, 0] + x[:, 1] ** 2 + 1.5 * x[:, 2] * x[:, 3]

    x = random.standard_normal((5000, 5))
    importance, interactions, effects = explained(truth, x, truth(x) + random.standard_normal(5000))
    assert importance == pytest.approx({"x1": 4 / 10.5, "x2": 2 / 10.5, "x3": 0.214, "x4": 0.214, "x5": 0}, abs=0.06)
    assert importance["x5"] == 0
    assert sum(importance.values()) == pytest.approx(1)
    assert interactions == pytest.approx({("x3", "x4"): 0.214}, abs=0.05)
    assert effects["x2"].values[:, 0] == pytest.approx(effects["x2"].knots.values ** 2 - 1, abs=0.06)


@pytest.mark.parametrize("cycles", [3, 6, 10])
def test_a_curve_that_bends_between_the_knots_has_its_whole_share(random, cycles):
    def truth(x):
        return np.sqrt(2) * np.sin(2 * np.pi * cycles * x[:, 0]) + np.sqrt(24) * x[:, 1]

    x = random.random((8000, 3))
    importance, interactions, _ = explained(truth, x, truth(x) + 0.3 * random.standard_normal(8000))
    assert importance == pytest.approx({"x1": 1 / 3, "x2": 2 / 3, "x3": 0}, abs=0.015)
    assert interactions == {}


def test_a_sum_of_terms_has_the_same_answers_by_its_shortcut(random):
    def model(x):
        return x[:, 0] + np.abs(x[:, 1]) + 0.5 * x[:, 2]

    x = random.standard_normal((1000, 4))
    y = model(x) + random.standard_normal(1000)
    quick, slow = (explained(model, x, y, is_additive=known) for known in (True, False))
    assert quick[0] == pytest.approx(slow[0], abs=0.01)
    assert quick[2]["x2"].values == pytest.approx(slow[2]["x2"].values)


def test_what_a_model_does_where_there_are_no_rows_counts_for_nothing(random):
    """Shuffling x2, or partial dependence, would make it the main predictor."""

    def model(x):
        return x[:, 0] + 100 * np.maximum(np.abs(x[:, 0] - x[:, 1]) - 0.4, 0)

    a = random.random(2000)
    x = np.c_[a, a + 0.1 * random.uniform(-1, 1, 2000)]
    importance, interactions, effects = explained(model, x, a + 0.1 * random.standard_normal(2000))
    assert (importance, interactions) == ({"x1": 1, "x2": 0}, {})
    assert effects["x1"].values[:, 0] == pytest.approx(effects["x1"].knots.values - 0.5, abs=0.02)


def test_twins_keep_the_share_that_the_model_gives_them(random):
    a, b = random.standard_normal((2, 3000))
    importance = explained(lambda x: x.sum(axis=1), np.c_[a, a, b], 2 * a + b)[0]
    assert importance == pytest.approx({"x1": 1 / 3, "x2": 1 / 3, "x3": 1 / 3}, abs=0.03)


def test_a_model_of_noise_has_no_share_to_give(random):
    x = random.standard_normal((3000, 4))
    assert not any(explained(lambda x: 0.2 * x.sum(axis=1), x, random.standard_normal(3000))[0].values())


def test_levels_and_blanks_have_their_own_effects(random):
    def model(x):
        return np.array([0, 3, -1])[x[:, 0].astype(int)] + x[:, 1] + 5 * x[:, 2]

    size = np.where(random.random(900) < 0.2, np.nan, random.random(900))
    columns = [Column("site", random.integers(3, size=900) * 1.0, "text", [*"abc"]), Column("size", size)]
    importance, _, effects = explained(model, columns, model(filled(Data(tuple(columns))).matrix))
    assert set(importance) == {"site", "size"}
    assert effects["site"].knots.as_text() == ["c", "a", "b"]
    assert np.diff(effects["site"].values[:, 0]) == pytest.approx([1, 3])
    knots, values, *_ = effects["size"]
    assert values[-1, 0] - values[0, 0] == pytest.approx(5 + np.nanmedian(size) - knots.values[0])


def test_a_season_does_not_blur_the_trend_of_a_date(random):
    def model(x):
        return x[:, 0] / 1000 + (x[:, 0] % 7 >= 5) + x[:, 1]

    x = np.c_[np.arange(3000.0), random.random(3000)]
    knots, values, *_ = explained(model, [Column("day", x[:, 0], "days"), Column("z", x[:, 1])], model(x))[2]["day"]
    assert np.std(values[:, 0] - knots.values / 1000) < 0.15  # at single days it would be 0.45


def test_a_season_counts_in_the_share_of_its_date_in_a_sum_of_terms(random):
    def model(x):
        return np.sqrt(2) * np.sin(2 * np.pi * x[:, 0] / 7) + x[:, 1]

    x = np.c_[np.arange(3000.0), random.standard_normal(3000)]
    columns = [Column("day", x[:, 0], "days"), Column("z", x[:, 1])]
    assert explained(model, columns, model(x), is_additive=True)[0] == pytest.approx({"day": 0.5, "z": 0.5}, abs=0.06)


@pytest.mark.parametrize("loss", [BINOMIAL, POISSON, Multinomial(("a", "b", "c"))], ids=lambda loss: loss.name)
def test_effects_are_on_the_scale_of_the_link(random, loss):
    slopes = np.array([1.0, 0, -1]) if loss.width > 1 else 1.0

    def model(x):
        return np.multiply.outer(x[:, 0] + 0.5 * x[:, 1], slopes)

    x = random.uniform(-2, 2, (4000, 3))
    mean = loss.mean(model(x))
    if loss.width > 1:
        y = random.multinomial(1, mean).argmax(axis=1)
    else:
        y = random.poisson(mean) if loss is POISSON else random.binomial(1, mean)
    importance, interactions, effects = explained(model, x, 1.0 * y, loss)
    assert importance == pytest.approx({"x1": 0.8, "x2": 0.2, "x3": 0}, abs=0.06)
    assert not interactions
    assert effects["x1"].values == pytest.approx(np.outer(effects["x1"].knots.values, slopes), abs=0.06)


def test_units_change_no_share(random):
    x = random.standard_normal((300, 3))
    y = x[:, 0] + 0.5 * x[:, 1] + random.standard_normal(300)
    first, second = (shares_of(slope(a * x + b, a * y, family="ridge")) for a, b in ((1, 0), (1e-6, 1)))
    assert first == pytest.approx(second, abs=1e-4)


def test_a_wide_table_names_the_columns_that_matter(random):
    x = random.standard_normal((120, 600))
    shares = shares_of(slope(x, 3 * x[:, 500] + 2 * x[:, 7] + random.standard_normal(120), family="lasso"))
    assert len(shares) == 600
    assert [name for name, share in shares.items() if share > 0.02] == ["x501", "x8"]


def test_a_weak_predictor_of_a_long_table_has_its_share(random):
    x = random.standard_normal((100_000, 3))
    y = 0.04 * x[:, 0] + 0.02 * x[:, 1] + random.standard_normal(100_000)
    assert shares_of(slope(x, y, family="nested")) == pytest.approx({"x1": 0.8, "x2": 0.2, "x3": 0}, abs=0.12)


def test_bands_hold_the_truth(run, save, random):
    a, b = random.standard_normal((2, 6000))
    file = save(g=np.arange(6000) // 100, a=a, b=a + b, y=3 * a + b + random.standard_normal(6000))
    assert run(f"slope {file} --by g --family ridge --noise constant --effects e.csv").code == 0
    rows = [row for row in rows_of("e.csv") if row["variable"] == "a"]
    centres = a.reshape(60, 100).mean(axis=1)
    truth = np.array([2 * (float(row["value"]) - centres[int(row["group"])]) for row in rows])
    lower, upper = (np.array([row[end] for row in rows], float) for end in ("lower", "upper"))
    assert 0.88 < np.mean((lower <= truth) & (truth <= upper)) < 0.995


def test_the_effect_of_a_curve_is_the_curve(run):
    assert run("slope sample_data/mcycle.csv --shape D --effects e.csv --output out.csv").code == 0
    fitted = {float(row["times"]): float(row["fitted"]) for row in rows_of("out.csv")}
    gaps = [fitted[float(row["value"])] - float(row["effect"]) for row in rows_of("e.csv")]
    assert gaps == pytest.approx([np.mean([float(row["fitted"]) for row in rows_of("out.csv")])] * len(gaps), abs=1)


def test_a_quantile_curve_has_a_band(run):
    assert run("slope sample_data/faithful.csv --family ridge --quantile 0.8 --effects e.csv").code == 0
    assert all(float(row["lower"]) < float(row["effect"]) < float(row["upper"]) for row in rows_of("e.csv"))


def test_a_density_has_no_effects(run):
    ran = run("pco sample_data/faithful.csv --effects e.csv")
    assert (ran.code, Path("e.csv").exists()) == (2, False)
    assert "--effects are those of a regression" in ran.err


def test_a_pair_is_drawn_as_the_effect_of_one_by_the_other(random):
    def model(x):
        return np.array([2, -1])[x[:, 0].astype(int)] * x[:, 1]

    columns = (Column("kind", random.integers(2, size=500) * 1.0, "text", [*"ab"]), Column("z", random.random(500)))
    data = Data(columns, (Column("y", model(Data(columns).matrix)),))
    held = HeldOut.of("rows", data, [np.arange(500)], [wrapped(model)])
    curves = Curves(SimpleNamespace(fit=Fit(None, data, "", Choice(1, None), 1, 0, None, None, None, held_out=held)))
    slopes = {
        ends.as_text()[0]: np.polyfit(effect.knots.values, effect.values[:, 0], 1)[0]
        for ends, effect in curves.sliced(["z", "kind"])
    }
    assert slopes == pytest.approx({"a": 2, "b": -1})


@pytest.mark.parametrize("family", ["knn", "tree"])
def test_what_a_fit_saves_on_its_own_rows_by_chance_has_no_share(random, family):
    x = random.uniform(-1, 1, (500, 5))
    record = slope(x, 2 * x[:, 0] + x[:, 1] + 0.5 * random.standard_normal(500), family=family)
    assert list(shares_of(record))[:2] == ["x1", "x2"]
    assert sum(shares_of(record)[name] for name in ("x3", "x4", "x5")) < 0.02
    assert record["selected"]["interactions"] == []


def test_a_named_pair_has_a_panel(run, save, random):
    a, b = random.uniform(-1, 1, (2, 300))
    file = save(a=a, b=b.round(), y=a * b.round() + 0.1 * random.standard_normal(300))
    assert "<b>a, by b</b>" in run(f"slope {file} --family additive --pairs a:b --format html").out


def test_a_huge_response_has_the_same_shares(random):
    x = random.standard_normal((300, 3))
    y = x[:, 0] + 0.5 * x[:, 1] + random.standard_normal(300)
    first, second = (shares_of(slope(x, unit * y, family="ridge", noise="constant")) for unit in (1, 1e90))
    assert first == pytest.approx(second)


def test_each_run_of_a_batch_has_its_shares(run, save, random):
    a, b = random.standard_normal((2, 400))
    file = save(g=np.arange(400) // 200, a=a, b=b, y=np.r_[a[:200], b[200:]] + 0.1 * random.standard_normal(400))
    first, second = map(shares_of, run(f"slope {file} --by g --family stepwise --format json").records)
    assert (first, second) == ({"a": 1, "b": 0}, {"a": 0, "b": 1})
    first, second = map(shares_of, run(f"slope {file} --by g --x a --y y --shape D --format json").records)
    assert (first, second) == ({"a": 1}, {"a": 0})


def test_a_wide_dense_model_says_how_many_it_left_unexamined(random):
    x = random.standard_normal((300, 200))
    record = slope(x, 3 * x[:, 150] + random.standard_normal(300), family="ridge")
    assert (len(shares_of(record)), next(iter(shares_of(record)))) == (200, "x151")
    assert record["selected"]["explanation"]["unexamined"] == 150


def test_rows_too_few_for_folds_still_have_bands(run, save, random):
    a, b = random.standard_normal((2, 9))
    assert (
        run(f"slope {save(a=a, b=b, y=3 * a + 0.1 * random.standard_normal(9))} --family ridge --effects e.csv").code
        == 0
    )
    assert all(float(row["lower"]) < float(row["effect"]) < float(row["upper"]) for row in rows_of("e.csv"))
