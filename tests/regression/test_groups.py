import numpy as np
import pytest

from penalize_cli import InputError, load, pco, slope


def sites(random, count=40, size=12, sd=1.0):
    """Four predictors belong to the site, and one to the row. Also each row's predictor and its site's effect."""
    site = random.permutation(np.repeat(np.arange(count), size))
    x = np.c_[random.standard_normal((count, 4))[site], random.standard_normal(len(site))].round(2)
    return x, site, 0.7 * x[:, 0] + 0.5 * x[:, 4], sd * random.standard_normal(count)[site]


def test_a_linear_model_is_generalised_least_squares(random):
    x, site, mean, effect = (values[:400] for values in sites(random))
    y = 5 + mean + effect + 0.5 * random.standard_normal(400)
    record = slope(x[:, [0, 4]], y, groups=site, family="nested", noise="constant")
    between, within = record["noise"]["group_sd"], record["noise"]["sd"]
    assert [between, within] == pytest.approx([effect.std(), 0.5], rel=0.12)
    inverse = np.linalg.inv(within**2 * np.eye(400) + between**2 * (site[:, None] == site))
    design = np.c_[np.ones(400), x[:, [0, 4]]]
    beta = np.linalg.solve(design.T @ inverse @ design, design.T @ inverse @ y)
    assert list(record["selected"]["coefficients"].values()) == pytest.approx(beta[1:], abs=0.002)
    own = between**2 * (site[:, None] == site) @ inverse @ (y - design @ beta)
    assert record.model.predict(x[:, [0, 4]]) == pytest.approx(design @ beta, abs=0.01)
    assert record.model.predict(x[:, [0, 4]], groups=site) == pytest.approx(design @ beta + own, abs=0.02)


@pytest.mark.parametrize("family", ["auto", "stepwise", "additive", "tree", "knn", "gaussian-process"])
def test_no_family_learns_the_sites_by_heart(random, family):
    x, site, mean, effect = sites(random)
    record = slope(x, mean + effect + 0.5 * random.standard_normal(480), groups=site, family=family)
    new_x, _, new_mean, new_effect = sites(random, 1000, 1)
    new = record.model.predict_columns(new_x, 0.9)
    y = new_mean + new_effect + 0.5 * random.standard_normal(1000)
    assert np.mean((new["fitted"] - new_mean) ** 2) < 0.3
    assert 0.8 < np.mean((new["new_lower"] < y) & (y < new["new_upper"])) < 0.97
    assert np.mean((record.model.predict(x, groups=site) - mean - effect) ** 2) < 0.1
    if family == "auto":
        assert record["held_out"]["by"] == "groups"
        assert record["held_out"]["loss"] == pytest.approx(np.mean((y - new["fitted"]) ** 2), rel=0.4)


@pytest.mark.parametrize("family", ["ridge", "additive"])
@pytest.mark.parametrize("likelihood", ["binomial", "poisson", "gamma", "multinomial"])
def test_other_losses_keep_the_mean_of_new_groups_and_tell_known_ones_apart(random, likelihood, family):
    x, site, predictor, effect = sites(random, 150, 20, 0.8)
    rate = np.exp(predictor + effect)
    truth = rate if likelihood in ("poisson", "gamma") else rate / (1 + rate)
    y = {"poisson": random.poisson(rate), "gamma": random.gamma(2, rate / 2)}.get(likelihood)
    if y is None:
        y = 1 * (random.random(3000) < truth)
        y = np.where(y, "z", random.choice(["a", "b"], 3000)) if likelihood == "multinomial" else y
    record = slope(x, y, groups=site, family=family, likelihood=likelihood)
    name = "probability_z" if likelihood == "multinomial" else "fitted"
    known, new = (record.model.predict_columns(x, groups=groups)[name] for groups in (site, None))
    assert [known.mean(), new.mean()] == pytest.approx([truth.mean()] * 2, rel=0.12)
    assert np.mean((known - truth) ** 2) < 0.5 * np.mean((new - truth) ** 2)
    if likelihood != "multinomial":
        assert record["noise"]["group_sd"] == pytest.approx(0.8, rel=0.2)


@pytest.mark.parametrize("likelihood", ["binomial", "poisson"])
def test_a_tree_does_not_split_on_the_effects(random, likelihood):
    x, site, _, effect = sites(random, 50, 30)
    rate = np.exp(effect + np.sign(x[:, 4]))
    y = random.poisson(rate) if likelihood == "poisson" else random.random(1500) < rate / (1 + rate)
    record = slope(x[:, 3:], y, groups=site, family="tree", likelihood=likelihood)
    assert record["selected"]["variables"] == ["x2"]


def test_small_groups_of_outcomes_do_not_flatten_the_slope(random):
    x, site, predictor, effect = sites(random, 2000, 3, 1.5)
    y = random.logistic(size=6000) < 2 * predictor + effect
    record = slope(x[:, [0, 4]], y, groups=site, family="nested")
    found = [record["noise"]["group_sd"], *record["selected"]["coefficients"].values()]
    assert found == pytest.approx([1.5, 1.4, 1], rel=0.12)


def test_groups_with_no_events_do_not_raise_the_mean_of_new_ones(random):
    x, site, predictor, effect = sites(random)
    y = random.poisson(np.exp(2 + predictor) * (effect > 0))
    new = slope(x[:, [0, 4]], y, groups=site, family="ridge", likelihood="poisson").model.predict(x[:, [0, 4]])
    assert new.mean() == pytest.approx(y.mean())


def test_a_quantile_holds_its_share_of_known_and_of_new_groups(random):
    x, site, mean, effect = sites(random, 150, 10)
    y = mean + effect + 0.5 * random.standard_normal(1500)
    model = slope(x, y, groups=site, family="ridge", quantile=0.9).model
    assert [np.mean(y < model.predict(x, groups=given)) for given in (site, None)] == pytest.approx([0.9] * 2, abs=0.02)


def test_a_slip_spoils_no_group_and_units_change_nothing(random):
    x, site, mean, effect = sites(random)
    y = mean + effect + 0.5 * random.standard_normal(480)
    clean, slipped, scaled = (
        slope(x, values, groups=site, family="stepwise") for values in (y, np.r_[1e5, y[1:]], 1e6 * y + 3e8)
    )
    assert slipped["noise"]["outliers"] == [1]
    expected = clean.model.predict(x, groups=site)
    assert slipped.model.predict(x, groups=site) == pytest.approx(expected, abs=0.15)
    assert (scaled.model.predict(x, groups=site) - 3e8) / 1e6 == pytest.approx(expected, abs=1e-6)


def test_a_slip_hides_no_lesser_one(random):
    x, site, mean, effect = sites(random, 300, 10, sd=3)
    y = mean + effect + random.standard_normal(3000)
    y[::100] += np.tile([-15, 15], 15)
    y[[7, 2007]] = 1e7, -1e5
    noise = slope(x, y, groups=site, family="ridge")["noise"]
    assert (len(noise["outliers"]), noise["group_sd"]) == (32, pytest.approx(effect.std(), rel=0.05))


def test_a_curve_is_not_bent_to_its_subjects(random):
    subject = np.repeat(np.arange(40), 10)
    age = random.uniform(0, 1, 40)[subject]
    y = 2 * age + random.standard_normal(40)[subject] + 0.3 * random.standard_normal(400)
    for record in slope(age, y, groups=subject, family="spline", stability=3), pco(age, y, groups=subject):
        assert np.mean((record.model.predict(age) - 2 * age) ** 2) < 0.2


def test_a_saved_model_reads_the_column_if_it_is_there(run, save, random, tmp_path):
    x, site, mean, effect = sites(random)
    names = [f"s{k}" if row else "" for row, k in enumerate(site)]
    name = save(site=names, dose=x[:, 4], z=x[:, 0], y=mean + effect + 0.5 * random.standard_normal(480))
    ran = run(f"slope {name} --group site --family ridge --save m.json --output fit.csv --format json")
    assert ran.record["groups"] == {"column": "site", "count": 40}
    model = load(tmp_path / "m.json")
    rows = {"dose": [0] * 3, "z": [0] * 3}
    given = model.predict_columns(rows | {"site": ["S1", "other", None]}, 0.9)
    absent = model.predict_columns(rows, 0.9)
    assert given["fitted"][0] == pytest.approx(effect[site == 1][0], abs=0.4)
    assert given["new_upper"][1:] == pytest.approx(absent["new_upper"][1:])
    assert np.ptp([given["new_lower"][0], given["new_upper"][0]]) == pytest.approx(2 * 1.645 * 0.52, rel=0.15)
    written = np.genfromtxt(tmp_path / "fit.csv", delimiter=",", names=True)["fitted"]
    assert written == pytest.approx(model.predict({"dose": x[:, 4], "z": x[:, 0], "site": names}), abs=1e-5)


@pytest.mark.parametrize(("groups", "message"), [(np.arange(60) % 2, "under 3 groups"), (np.arange(60), "repeats")])
def test_groups_that_relate_nothing_are_refused(random, groups, message):
    with pytest.raises(InputError, match=message):
        slope(random.random(60), random.random(60), groups=groups)


@pytest.mark.parametrize("labels", [None, "number", "text"])
def test_untold_groups_are_taken_or_doubted(random, labels):
    x, site, mean, effect = sites(random)
    table = {f"x{j}": column for j, column in enumerate(x.T)}
    table |= {"number": {"place": 100 + site}, "text": {"place": [f"{k}th farm" for k in site]}}.get(labels, {})
    record = slope(table, mean + effect + 0.5 * random.standard_normal(480), family="ridge")
    doubts = record["notes" if labels else "warnings"]
    assert ("place" if labels else "x0, x1, x2, x3") in {doubt["code"]: doubt["message"] for doubt in doubts}["groups"]
    assert bool(record["noise"]["group_sd"]) == bool(labels)


def test_factors_discrete_columns_and_copies_are_no_groups(random, codes):
    hour, level, year = random.integers(24, size=(3, 600))
    table = {"hour": hour, "kind": [chr(97 + k) for k in level], "dose": 2.0**year, "z": random.random(600)}
    y = random.standard_normal(24)[hour] + random.standard_normal(24)[level] + random.standard_normal(600)
    assert "groups" not in codes(slope(table, y, family="ridge"))
    assert "groups" not in codes(slope(np.tile(table["z"], 3), np.tile(y, 3), family="spline"))
    x = np.repeat(table["z"][:100], 6)
    rough = np.sin(1.5 / (x + 0.05)) + (x > 0.5) + 0.1 * random.standard_normal(600)
    assert "groups" not in codes(slope(x, rough, family="spline"))


@pytest.mark.parametrize("kind", ["unit", "logarithm", "blanks", "label", "strong"])
def test_a_leak_is_named(random, kind):
    x = random.standard_normal(300)
    y = np.exp(x + 0.3 * random.standard_normal(300))
    other = {
        "unit": (1.2 * y).round(2),
        "logarithm": -np.log(y),
        "blanks": np.where(random.random(300) < 0.2, np.nan, 3 * y),
        "label": np.where(y > 1, "b", random.choice(["a", "c"], 300)),
        "strong": np.log(y) + 0.1 * random.standard_normal(300),
    }[kind]
    record = slope({"x": x, "other": other}, y > 1 if kind == "label" else y, family="ridge")
    named = [doubt["message"].split()[0] for doubt in record["warnings"] if doubt["code"] == "leak"]
    assert named == ([] if kind == "strong" else ["other"])


def test_a_curve_and_its_constant_are_judged_without_each_group(random, codes):
    boy = np.repeat(np.arange(12), 9)
    age = np.tile(np.arange(9.0), 12)
    y = age + 5 * random.standard_normal(12)[boy] + random.standard_normal(108)
    record = slope(age, y, groups=boy)
    constants = np.array([y[boy != k].mean() for k in range(12)])
    assert record["held_out"]["baseline"] == pytest.approx(np.mean((y - constants[boy]) ** 2))
    assert (record["held_out"]["by"], "no-gain" in codes(record)) == ("groups", False)


@pytest.mark.parametrize("kind", ["jittered", "copied", "rounded", "drifting"])
def test_near_copies_are_doubted_and_other_ties_in_the_response_are_not(random, codes, kind):
    source = random.permutation(np.repeat(np.arange(100), 3)) if kind in ("jittered", "copied") else np.arange(300)
    x = random.standard_normal((300, 3))
    y = x[:, 0] + random.standard_normal(300)
    if kind == "drifting":
        x = x.cumsum(axis=0)
        y = x[:, 0] / 5
    x = x[source] + (0.02 * random.standard_normal((300, 3)) if kind == "jittered" else 0)
    y = y[source].round(1 if kind in ("rounded", "drifting") else 6)
    assert ("groups" in codes(slope(x, y, family="ridge"))) == (kind == "jittered")


def test_amounts_in_groups_have_no_negative_bound(random):
    x, site, mean, effect = sites(random)
    y = np.exp(mean + effect + 0.5 * random.standard_normal(480))
    assert slope(x, y, groups=site, family="ridge").model.predict_columns(x, 0.9)["new_lower"].min() == 0


@pytest.mark.parametrize("hidden", [False, True])
def test_small_groups_show_in_a_long_table_and_rounding_does_not(random, codes, hidden):
    site = random.permutation(np.repeat(np.arange(20_000), 3)) if hidden else np.arange(60_000)
    x = np.c_[random.standard_normal((60_000, 2))[site], random.standard_normal(60_000)].round(4)
    y = x.sum(axis=1) + random.standard_normal(60_000)[site] + random.standard_normal(60_000)
    assert ("groups" in codes(slope(x, y, family="nested"))) == hidden
