"""A file read in blocks against the same file held whole. The thresholds are lowered, so that a small one streams."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv as pcsv
import pyarrow.parquet as pq
import pytest

from penalize_cli import load
from penalize_cli.batch import parts, runs, streaming
from penalize_cli.batch.workers import Workers
from penalize_cli.data.dataset import Data
from penalize_cli.io import groups, parquet, spans, spool, write
from penalize_cli.io.choose import Roles
from penalize_cli.io.options import ReadOptions
from penalize_cli.io.read import open_table
from penalize_cli.io.stream import Stream
from penalize_cli.noise.survey import GOLDEN, Survey
from penalize_cli.regression.auto import tables
from penalize_cli.regression.solvers.additive import search
from penalize_cli.regression.streamed import additive, pools, regression

N = 30_000


@pytest.fixture
def folder(tmp_path):
    def write(**columns):
        (tmp_path / "parts").mkdir(exist_ok=True)
        for k in range(3):
            pq.write_table(pa.table(columns).slice(k * N // 3, N // 3), tmp_path / f"parts/{k}.parquet", 4000)
        return "parts"

    return write


@pytest.fixture
def streamed(run, monkeypatch):
    def invoke(line, fitted_rows=12_000):
        with monkeypatch.context() as patch:
            patch.setattr(runs, "MOST_HELD_ROWS", 1000)
            patch.setattr(groups, "BUNCH_VALUES", 3000)
            patch.setattr(write, "BLOCK_BYTES", 20_000)
            patch.setattr(spool, "HELD_BYTES", 1000)
            patch.setattr(streaming, "SAMPLE_ROWS", 10_000)
            patch.setattr(streaming, "FITTED_ROWS", fitted_rows)
            patch.setattr(parquet, "PART_ROWS", 8000)
            patch.setattr(spans, "PART_BYTES", 200_000)
            patch.setattr(tables, "_members", lambda rows: ["constant", "ridge", "boosting"])  # as of a long sample
            return run(line)

    return invoke


@pytest.fixture
def both(run, streamed, codes):
    def invoke(line):
        ours, whole = (call(f"{line} --format json").record for call in (streamed, run))
        assert ("streamed" in codes(ours), "streamed" in codes(whole)) == (True, False)
        assert (ours["n"], ours["verdict"]) == (whole["n"], whole["verdict"])
        return ours, whole

    return invoke


def contrasts(record, count=12):
    return [row["contrast"] for row in record["table"][:count]]


@pytest.fixture
def curve(random):
    x = random.random(N)
    return {"x": x, "y": np.sin(6 * x) + 0.3 * random.standard_normal(N)}


@pytest.mark.parametrize("family", ["polynomial", "regressogram", "piecewise-polynomial", "nested"])
def test_a_curve(both, folder, curve, family):
    curve["y"][[5, 25_000]] = np.nan
    ours, whole = both(f"slope {folder(**curve)} --family {family}")
    assert contrasts(ours) == pytest.approx(contrasts(whole), rel=3e-3)
    assert ours["lambda_hat"] == pytest.approx(whole["lambda_hat"], rel=0.3)
    assert "2 rows with a missing or infinite value, starting with 6, 25001" in str(ours["notes"])


@pytest.mark.parametrize("kind", ["step", "dependent", "binary"])
def test_the_default_on_a_curve(streamed, folder, random, ar1, kind):
    x = np.linspace(0, 1, N)
    truth = 0.5 + 0.4 * (np.sign(x - 0.3) if kind == "step" else np.sin(6 * x))
    y = random.random(N) < truth if kind == "binary" else truth + 0.3 * ar1(N, 0.6 * (kind == "dependent"))
    record = streamed(f"slope {folder(x=x, y=y)} --y y --format json --output out.parquet").record
    errors = pq.read_table("out.parquet")["fitted"].to_numpy() - truth
    assert "The fit is to every row" in str(record["notes"])
    assert (record["verdict"], np.mean(errors**2) < 3e-4) == ("ok", True)
    assert record["held_out"]["loss"] == pytest.approx(0.51 if kind == "binary" else 0.09, rel=0.06)


def test_a_column_that_is_empty_in_the_first_part_is_still_a_variable(both, folder, curve):
    curve["y"][: N // 3] = np.nan
    assert both(f"slope {folder(**curve)} --shape D")[0]["family"] == "polynomial"


def test_few_distinct_values_of_x_are_pooled_exactly(both, folder, curve):
    ours, whole = both(f"slope --shape D {folder(x=np.round(curve['x'], 1) + 1e6, y=curve['y'])} --noise constant")
    assert (ours["selected"]["model"], len(ours["table"])) == (whole["selected"]["model"], 11)
    assert contrasts(ours) == pytest.approx(contrasts(whole), rel=1e-9)


@pytest.mark.parametrize("family", ["nested", "ridge", "stepwise", "lasso"])
def test_a_linear_model_is_exact(both, folder, random, family):
    x, level = random.standard_normal((3, N)), random.choice(["a", "b", "c"], N).astype(object)
    level[-1], w = "rare", random.uniform(1, 4, N)
    y = x[0] + 0.1 * x[1] + (level == "b") + 50 * (level == "rare") + random.standard_normal(N) / np.sqrt(w)
    days = random.integers(700, size=N)
    y += days % 7 == 2
    day = days.astype("datetime64[D]")
    name = folder(u=1e6 + x[0], v=x[1], level=level, idle=x[2], same=np.full(N, 0.1), day=day, y=y, w=w)
    ours, whole = both(f"slope {name} --family {family} --all-columns --weights w --noise constant")
    assert contrasts(ours) == pytest.approx(contrasts(whole), rel=1e-7)
    assert ours["selected"]["coefficients"] == pytest.approx(whole["selected"]["coefficients"], rel=1e-6)
    assert ours["noise"]["sd"] == pytest.approx(whole["noise"]["sd"], rel=0.01)


@pytest.mark.parametrize("columns", ["x", "x,other"])
def test_outliers_far_rows_and_unequal_variance(streamed, folder, random, columns):
    x = np.sort(random.random(N))
    y = 3 * x + (0.1 + x) * random.standard_normal(N)
    y[[0, 12_345, 20_000]], x[777] = (1e6, -40, 25), -999
    ours = streamed(
        f"slope --shape D {folder(x=x, other=random.random(N), y=y)} --x {columns} --y y --format json"
    ).record
    assert {1, 12_346, 20_001} <= set(ours["noise"]["outliers"])
    assert len(ours["noise"]["outliers"]) < 6
    assert 778 in ours["noise"]["far"] + ours["noise"]["outliers"]
    assert ours["noise"]["sd_ratio"] == pytest.approx(11, rel=0.4)
    assert ours["selected"]["coefficients"]["x"] == pytest.approx(3, abs=0.05)


def test_a_jump_is_no_outlier(streamed, folder, curve, random):
    y = 100.0 * (curve["x"] > 0.5) + random.standard_normal(N)
    record = streamed(f"slope {folder(x=curve['x'], y=y)} --family haar --format json").record
    assert record["noise"]["outliers"] == []


def test_a_long_tail_is_no_more_cut_than_in_memory(both, folder, curve, random):
    ours, whole = both(f"slope --shape D {folder(x=curve['x'], y=curve['y'] + random.lognormal(0, 1.5, N))}")
    assert len(ours["noise"]["outliers"]) <= len(whole["noise"]["outliers"]) + 1


def test_a_burst_narrower_than_a_cell_stays_in_the_fit(streamed, folder, random, monkeypatch):
    monkeypatch.setattr(pools, "CELL_ROWS", 64)
    x, y = np.arange(N), random.standard_normal(N)
    y[1000:1020] += 100
    y[5000] = 100
    y[9000] = -100
    ours = streamed(f"slope {folder(x=x, y=y)} --family regressogram --max-dim 100 --format json").record
    assert ours["noise"]["outliers"] == [5001, 9001]


def test_weights_that_would_bias_a_linear_model_are_not_used(both, folder, random):
    a, b = random.standard_normal((2, N))
    name = folder(a=a, b=b, y=a**3 / 3 + b + np.exp(a / 2) * random.standard_normal(N))
    ours, whole = both(f"slope --shape D {name} --interval 0.95 --output out.parquet")
    assert ours["selected"]["coefficients"] == pytest.approx(whole["selected"]["coefficients"], rel=0.01)
    assert ours["noise"]["sd"] == pytest.approx(whole["noise"]["sd"], rel=0.1)


def test_the_edges_of_many_columns_are_not_held(streamed, folder, random, codes, monkeypatch):
    monkeypatch.setattr(regression, "MOST_HELD", 1000)
    name = folder(**{f"x{j}": random.standard_normal(N) for j in range(10)})
    assert "streamed" in codes(streamed(f"slope --shape D {name} --format json").record)


@pytest.mark.parametrize(("width", "rows"), [(2, 1 << 21), (16, 1 << 20), (1000, 1 << 17), (4096, 1 << 15)])
def test_a_wide_sample_has_half_the_rows_that_are_held_until_it_fills_a_gigabyte(width, rows):
    assert streaming._rows_of(streaming.FITTED_ROWS, Data.of_arrays(np.empty((0, width)))) == rows
    assert runs.is_long(2 * rows, width) == (width < 4096)


def test_dependence_shows_in_a_shuffled_series(both, folder, random):
    from scipy.signal import lfilter

    x, order = np.linspace(0, 1, N), random.permutation(N)
    y = np.sin(6 * x) + lfilter([0.3], [1, -0.7], random.standard_normal(N))
    assert both(f"slope --shape D {folder(x=x[order], y=y[order])}")[0]["noise"]["rho"] == pytest.approx(0.7, abs=0.04)


def test_copies_only_weaken_the_evidence(both, folder, curve):
    twice = {name: np.tile(values[: N // 2], 2) for name, values in curve.items()}
    ours, whole = both(f"slope {folder(**twice)} --shape D")
    assert ours["noise"]["copies"] == whole["noise"]["copies"] == N // 2
    assert ours["lambda_hat"] == pytest.approx(0.3**2 / (N / 2), rel=0.25)


@pytest.mark.parametrize("columns", ["a", "a,b"])
def test_a_tail_stays_and_a_slip_goes(streamed, folder, random, columns):
    a, b = random.random((2, N))
    y = 100 + 20 * a + 5 * random.standard_normal(N) + (random.random(N) < 0.04) * random.lognormal(7.5, 0.7, N)
    mean = y.mean()
    y[17] = 1e9
    ours = streamed(f"slope {folder(a=a, b=b, y=y)} --x {columns} --y y --shape D --format json --output out.csv")
    fitted = np.genfromtxt("out.csv", delimiter=",", names=True)["fitted"]
    assert (ours.record["noise"]["outliers"], fitted.mean()) == ([18], pytest.approx(mean, rel=1e-3))


@pytest.mark.parametrize("options", ["--y sold", "--y calls --likelihood poisson", "--y calls --exposure hours"])
def test_outcomes_and_counts_are_pooled(both, folder, curve, random, options):
    x, hours = curve["x"], random.uniform(1, 3, N)
    sold = np.where(random.random(N) < 0.2 + 0.6 * x**2, "yes", "no")
    calls = random.poisson(hours * np.exp(np.sin(4 * x)) * random.gamma(4, 0.25, N))
    ours, whole = both(
        f"slope {folder(x=x, sold=sold, calls=calls, hours=hours)} --x x {options} --shape D --max-dim 20"
    )
    assert contrasts(ours) == pytest.approx(contrasts(whole), rel=1e-3)
    assert ours["lambda_hat"] == pytest.approx(whole["lambda_hat"], rel=0.05)


def test_blanks_are_filled_in_every_row(both, folder, random):
    a, b = random.standard_normal((2, N))
    y = a + 2 * b + random.standard_normal(N)
    a[b > 1.5] = np.nan
    ours, whole = both(f"slope {folder(a=a, b=b, y=y)} --family stepwise --noise constant --output out.parquet")
    assert ours["selected"]["coefficients"] == pytest.approx(whole["selected"]["coefficients"], abs=0.03)


@pytest.mark.parametrize("family", ["ridge", "auto"])
def test_blanks_that_the_sample_would_miss_are_marked_and_counted(streamed, folder, random, family):
    a, b = random.standard_normal((2, N))
    never_drawn = np.flatnonzero(np.arange(1, N + 1, dtype=np.uint64) * GOLDEN > 0.9 * 2.0**64)
    late = never_drawn[-60:]
    y = a + b + random.standard_normal(N)
    y[late] += 2 - b[late]
    b[late] = np.nan
    ours = streamed(f"slope {folder(a=a, b=b, y=y)} --family {family} --max-dim 20 --format json --output out.parquet")
    assert "Filled 60 missing values in b" in str(ours.record["notes"])
    assert np.mean(pq.read_table("out.parquet")["fitted"].to_numpy()[late] - a[late]) == pytest.approx(2, abs=0.5)


def test_a_rare_class_has_two_rows_in_the_sample(streamed, folder, random):
    a, b = random.standard_normal((2, N))
    y = np.where(a + random.standard_normal(N) > 0, "high", "low")
    y[np.flatnonzero(np.arange(1, N + 1, dtype=np.uint64) * GOLDEN > 0.9 * 2.0**64)[-5:]] = "odd"
    record = streamed(f"slope {folder(a=a, b=b, y=y)} --y y --family nested --format json").record
    assert (record["likelihood"], record["n"]) == ("multinomial", N)


def test_the_penalty_of_a_long_table_is_not_the_luck_of_its_held_rows(streamed, folder, random, monkeypatch):
    monkeypatch.setattr("penalize_cli.regression.held_out.ENOUGH_ROWS", 1000)
    a, b = random.random((2, N))
    name = folder(a=a, b=b, y=a + b + random.standard_normal(N))
    table = streamed(f"slope {name} --max-dim 10 --format json").record["table"]
    assert all(0 <= row["penalty"] < 0.01 for row in table)
    assert [row["penalty"] for row in table if row["model"].startswith("boosting")] == [0]


@pytest.mark.parametrize("options", ["--family ridge", "--family ridge --group site"])
def test_a_table_without_statistics_is_sampled(streamed, folder, random, options):
    a, b = random.standard_normal((2, N))
    name = folder(a=a, b=b, site=random.integers(50, size=N), y=random.random(N) < 1 / (1 + np.exp(-a)))
    ours = streamed(f"slope {name} --x a,b --y y {options} --format json --output out.parquet").record
    assert "Of its 30,000 rows" in str(ours["notes"])
    assert ours["streamed"]["rows"]["ridge"] == ours["streamed"]["sample"] == pytest.approx(12_000, rel=0.01)
    assert (ours["n"], pq.read_table("out.parquet").num_rows) == (N, N)
    assert ours["selected"]["coefficients"]["a"] == pytest.approx(1, abs=0.07)


@pytest.mark.parametrize("response", ["--y y", "--y sold", "--y calls --exposure hours"])
def test_the_default_on_a_table_has_members_that_see_every_row(streamed, folder, random, response):
    a, b, hours = random.uniform(1, 3, (3, N))
    kind = random.choice(["p", "q", None], N)
    a[::10] = np.nan
    truth = np.nan_to_num(a - 2, nan=0.5) + np.sin(3 * b) / 2 - (kind == "q")
    y = truth + 0.5 * random.standard_normal(N)
    y[123] = 1e9
    responses = {"y": y, "sold": random.logistic(size=N) < truth, "calls": random.poisson(hours * np.exp(truth))}
    name = folder(a=a, b=b, kind=kind, hours=hours, **responses)
    ours = streamed(f"slope {name} --x a,b,kind {response} --max-dim 10 --format json --output out.parquet").record
    seen = ours["streamed"]["rows"]
    assert seen["ridge"] == seen["additive"] == N - len(ours["noise"]["outliers"]) > 2 * seen["boosting"]
    assert f"additive and ridge saw {seen['additive']:,}; boosting saw {seen['boosting']:,}." in str(ours["notes"])
    assert ours["selected"]["parts"][0]["family"] == "additive"
    means = {"gaussian": truth, "binomial": 1 / (1 + np.exp(-truth)), "poisson": np.exp(truth)}[ours["likelihood"]]
    assert np.var(pq.read_table("out.parquet")["fitted"].to_numpy() - means) < 0.02 * np.var(means)


def test_the_end_of_a_long_tail_in_x_does_not_judge_the_curve_that_rests_on_it(streamed, folder, random):
    """The sample has the furthest rows of the whole file. Held out, one of them would outweigh all the others."""
    a = random.lognormal(0, 2.5, N)
    b = random.standard_normal(N)
    truth = np.log(a) + b
    streamed(f"slope {folder(a=a, b=b, y=truth + random.standard_normal(N))} --max-dim 2 --output out.parquet", 6000)
    assert np.mean((pq.read_table("out.parquet")["fitted"].to_numpy() - truth) ** 2) < 0.02


def test_a_rare_cause_of_many_events_is_not_overshot(streamed, folder, random, monkeypatch):
    """From a start that knows nothing of them, Newton's step to an effect of 4 would be e⁴ − 1."""
    monkeypatch.setattr(additive, "Search", lambda rows, room: search.Search(without_events(rows), room=room))

    def without_events(rows):
        is_rare = (rows.x[1].values == 1) | (rows.x[2].values == 0)
        return replace(rows, y=(rows.response.holding(np.where(is_rare, 0, rows.response.values)),))

    a = random.random(N)
    flag, kind = random.random((2, N)) < 0.0005
    means = np.exp(a + 4 * (flag | kind) - 6)
    name = folder(a=a, flag=1.0 * flag, kind=np.where(kind, "p", "q"), y=random.poisson(20 * means))
    streamed(f"slope {name} --y y --likelihood poisson --max-dim 2 --output out.parquet")
    assert np.max(pq.read_table("out.parquet")["fitted"].to_numpy() / (20 * means)) < 3


@pytest.mark.parametrize(("levels", "members"), [(3, {"ridge", "additive"}), (5000, set())])
def test_a_calendar_is_in_the_equations_and_too_many_levels_are_not(run, streamed, folder, random, levels, members):
    days = random.integers(700, size=N)
    truth = 1.0 * (days % 7 == 2)
    words = np.array(["".join(letters) for letters in random.choice(list("abcdefgh"), (levels, 9))])
    name = folder(day=days.astype("datetime64[D]"), word=random.choice(words, N), y=truth + random.normal(0, 0.3, N))
    ours = streamed(f"slope {name} --y y --noise constant --max-dim 30 --format json --save m.json").record
    assert {family for family, rows in ours["streamed"]["rows"].items() if rows == N} == members
    run(f"predict m.json {name} --output out.parquet")
    assert np.var(pq.read_table("out.parquet")["fitted"].to_numpy() - truth) < 0.002


@pytest.mark.parametrize("width", [3, 60])
def test_the_linear_member_is_least_squares_on_every_row(streamed, folder, random, monkeypatch, width):
    x = random.standard_normal((width, N))
    y = 1e6 + x.sum(axis=0) + 0.1 * random.standard_normal(N)
    name = folder(**{f"x{j}": 1e3 + column for j, column in enumerate(x)}, y=y)
    with monkeypatch.context() as patch:
        patch.setattr("penalize_cli.noise.survey.LEAST_SAMPLE", 1000)
        members = additive.of_every_row
        patch.setattr(additive, "of_every_row", lambda *given: {"ridge": members(*given)["ridge"]})
        ours = streamed(f"slope {name} --noise constant --no-average --max-dim 5 --format json --output out.parquet")
    design = np.c_[np.ones(N), x.T]
    assert ours.record["selected"]["parts"][0]["family"] == "ridge"
    fitted = pq.read_table("out.parquet")["fitted"].to_numpy()
    assert np.abs(fitted - design @ np.linalg.lstsq(design, y)[0]).max() < 1e-4


@pytest.mark.parametrize("family", ["auto", "spline", "lasso"])
@pytest.mark.parametrize("options", ["--y y --group site", "--y sold", "--y calls --likelihood poisson"])
def test_no_response_blank_or_group_makes_it_hold_the_file(streamed, folder, random, codes, family, options):
    a, b = random.random((2, N))
    site = random.integers(50, size=N)
    y = a + random.standard_normal(50)[site] + random.standard_normal(N)
    name = folder(a=a, b=np.where(b < 0.1, np.nan, b), site=site, y=y, sold=y > 0, calls=random.poisson(1 + a))
    x = "a" if family == "spline" else "a,b"
    ours = streamed(
        f"slope {name} --x {x} {options} --family {family} --max-dim 10 --missing fill --format json"
    ).record
    assert ("streamed" in codes(ours), "held" in codes(ours), ours["n"]) == (True, False, N)


def test_groups_that_were_not_named_are_found_in_a_sample(streamed, folder, random):
    a = random.random(N)
    site = random.integers(50, size=N)
    truth = a + random.standard_normal(50)[site]
    name = folder(a=a, b=random.random(N), site=[f"s{k}" for k in site], y=truth + random.standard_normal(N))
    ours = streamed(f"slope {name} --family ridge --format json --output out.parquet").record
    assert ours["groups"] == {"column": "site", "count": 50}
    assert np.var(pq.read_table("out.parquet")["fitted"].to_numpy() - truth) < 0.01


@pytest.mark.parametrize("kind", ["in runs", "shuffled", "found", "outliers", "quantile"])
def test_small_groups_have_their_effects_from_every_row(run, streamed, folder, random, monkeypatch, kind):
    """Ten rows leave an effect of variance 9 the posterior variance 1/(10 + 1/9). One row would leave 0.9."""
    monkeypatch.setattr("penalize_cli.noise.survey.LEAST_SAMPLE", 1000)
    site = np.arange(N) // 10 if kind == "in runs" else random.permutation(N) // 10
    effects = 3 * random.standard_normal(N // 10)[site]
    a, b = random.standard_normal((2, N))
    truth = a + effects
    y = truth + random.standard_normal(N)
    if kind == "outliers":
        y[::100] += random.choice([-15, 15], N // 100)
        y[[7, 20_007]] = 1e7, -1e5
    name = folder(a=a, b=b, site=[f"s{k}" for k in site], y=y)
    options = "--x a,b --group site" * (kind != "found") + " --quantile 0.8413" * (kind == "quantile")
    line = f"slope {name} --y y {options} --family ridge --format json --output out.parquet --save m.json"
    ours = streamed(line, fitted_rows=3000).record
    fitted = pq.read_table("out.parquet")["fitted"].to_numpy()
    assert ours["groups"] == {"column": "site", "count": N // 10}
    assert "the groups' effects are from them all" in str(ours["notes"])
    assert np.mean((fitted - truth - (kind == "quantile")) ** 2) == pytest.approx(1 / (10 + 1 / 9), rel=0.1)
    assert ours["noise"]["group_sd"] == pytest.approx(3, rel=0.12)
    run(f"predict m.json {name} --output again.parquet")
    assert pq.read_table("again.parquet")["fitted"].to_numpy() == pytest.approx(fitted)


def test_a_new_group_is_not_like_the_large_ones_that_the_sample_favours(run, streamed, folder, random, monkeypatch):
    monkeypatch.setattr("penalize_cli.noise.survey.LEAST_SAMPLE", 1000)
    sizes = np.repeat([1000, 5], [10, 4000])
    effects = 5.0 * (sizes > 5) + 0.5 * random.standard_normal(len(sizes))
    site = np.repeat(np.arange(len(sizes)), sizes)
    a, b = random.standard_normal((2, N))
    name = folder(a=a, b=b, site=site, y=a + effects[site] + random.standard_normal(N))
    ours = streamed(f"slope {name} --y y --group site --family ridge --format json --save m.json", fitted_rows=3000)
    assert ours.record["noise"]["group_sd"] == pytest.approx(effects.std(), rel=0.15)
    assert load("m.json").predict({"a": [0.0], "b": [0.0]}) == pytest.approx(effects.mean(), abs=0.05)


@pytest.mark.parametrize("response", ["--y sold", "--y calls --exposure hours"])
def test_groups_under_a_link_are_as_in_memory(run, streamed, folder, random, response):
    site = random.permutation(N) // 20
    a, b = random.standard_normal((2, N))
    hours = random.uniform(1, 3, N)
    truth = 1.5 * a + random.standard_normal(N // 20)[site]
    responses = {"sold": random.logistic(size=N) < truth, "calls": random.poisson(hours * np.exp(truth))}
    name = folder(a=a, b=b, hours=hours, site=np.where(site < 30, np.nan, site), **responses)
    line = f"slope {name} --x a,b {response} --group site --family nested --output"
    assert (streamed(f"{line} ours.parquet").code, run(f"{line} whole.parquet").code) == (0, 0)
    ours, whole = (np.log(pq.read_table(f"{file}.parquet")["fitted"]) for file in ("ours", "whole"))
    assert np.mean((ours - whole) ** 2) < 0.003  # where the groups' effects have a variance of 1


@pytest.mark.parametrize("jobs", [1, 2])
def test_each_long_file_of_a_batch_is_streamed(streamed, folder, curve, codes, jobs):
    files = f"{folder(**curve)} sample_data/mcycle.csv nowhere.csv parts/0.parquet"
    line = f"slope --shape D {files} --format json --jobs {jobs}"
    long, short, absent, part = streamed(line).records
    assert ["streamed" in codes(record) for record in (long, short, part)] == [True, False, True]
    assert (long["file"], "error" in absent) == ("parts", True)
    assert long["selected"].items() <= streamed("slope --shape D parts --format json").record["selected"].items()


def test_short_groups_of_a_long_file_run_as_in_memory(run, streamed, curve, random):
    g = np.array([f"={k}" for k in random.permutation(np.arange(N) * 40 // N)], object)
    g[[3, 20_000]], curve["y"][[10, 29_000]] = ("rare", None), np.nan
    curve["y"] += random.standard_normal(N) * 9 * curve["x"] * (g == "=7")
    columns = {"g": g, "level": random.choice(["b", "a"], N), **curve}
    pcsv.write_csv(pa.table(columns), "data.csv")
    line = "slope --shape D data.csv --by G --all-columns --format json --output out.csv --save out.json"
    ours, whole = ((call(line), Path("out.csv").read_text(), Path("out.json").read_text()) for call in (streamed, run))
    assert ours == whole
    assert sum("error" not in record for record in ours[0].records) == 40


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_long_group_is_streamed(run, streamed, folder, curve, codes, jobs):
    g = np.where(np.arange(N) % 100 == 1, "short", np.where(np.arange(N) % 2, "odd", "even"))
    curve["y"][g == "odd"] *= -1
    curve["y"][20_000] = 1e3
    line = f"slope --shape D {folder(g=g, **curve)} --by g --format json --output"
    ours, whole = streamed(f"{line} ours.parquet --jobs {jobs}").records, run(f"{line} whole.parquet").records
    kinds = [(record["group"], record["n"], "streamed" in codes(record)) for record in ours]
    assert kinds == [("even", 15_000, True), ("short", 300, False), ("odd", 14_700, True)]
    assert (ours[0]["noise"]["outliers"], ours[1]) == ([10_001], whole[1])
    ours, whole = (pq.read_table(f"{name}.parquet") for name in ("ours", "whole"))
    assert (ours.schema, ours.select(["group", "x"])) == (whole.schema, whole.select(["group", "x"]))
    assert np.abs(np.subtract(ours["fitted"], whole["fitted"])).mean() < 0.005


def test_a_long_group_that_needs_every_row_is_held(streamed, folder, curve, codes):
    records = streamed(f"slope {folder(g=np.arange(N) % 2, **curve)} --by g --family tree --format json").records
    assert [(record["n"], "held" in codes(record)) for record in records] == [(N // 2, True)] * 2


def test_estimates_with_other_columns_are_stacked(streamed, folder, curve, tmp_path):
    pcsv.write_csv(pa.table({"t": curve["x"][:500], "y": curve["y"][:500]}), "short.csv")
    assert streamed(f"slope --shape D {folder(**curve)} short.csv parts --output out.parquet").code == 0
    stacked = pq.read_table("out.parquet")
    assert stacked["file"].to_pylist() == ["parts"] * N + ["short.csv"] * 500 + ["parts"] * N
    assert (stacked["x"].null_count, stacked["t"].null_count) == (500, 2 * N)


@pytest.mark.parametrize("options", ["--x a", "--x a --weights w", "--x a,b", "--x a --period 3"])
def test_a_kernel_density(both, folder, random, options):
    a, b = random.standard_normal((2, N)) + 3 * random.integers(2, size=N)
    ours, whole = both(f"pco {folder(a=a, b=b, w=random.uniform(1, 2, N))} {options}")
    assert ours["selected"]["bandwidth"] == pytest.approx(whole["selected"]["bandwidth"], rel=0.05)


def test_a_histogram_from_text(both, tmp_path, random):
    pcsv.write_csv(pa.table({"x": random.standard_normal(N)}), tmp_path / "data.csv")
    ours, whole = both("slope --shape D data.csv")
    assert contrasts(ours) == pytest.approx(contrasts(whole), rel=1e-3)


def test_the_output_the_model_and_the_band(run, streamed, folder, curve):
    curve["y"][7] = 1e3
    for call, name in ((streamed, "ours"), (run, "whole")):
        assert (
            call(f"slope --shape D {folder(**curve)} --interval 0.95 --output {name}.csv --save {name}.json").code == 0
        )
    ours, whole = (np.genfromtxt(f"{name}.csv", delimiter=",", names=True) for name in ("ours", "whole"))
    assert ours.dtype == whole.dtype
    for name in whole.dtype.names:
        assert np.abs(ours[name] - whole[name]).mean() < 0.003, name
    run("predict ours.json parts --output again.parquet")
    again = pq.read_table("again.parquet")
    assert (np.abs(again["fitted"] - ours["fitted"]).max() < 1e-9, max(again["outside"].to_pylist())) == (True, 0)


@pytest.mark.parametrize("name", ["parts", "data.csv"])
def test_the_selection_is_the_same_wherever_the_parts_are_read(
    streamed, folder, curve, monkeypatch, name, local_cluster
):
    pcsv.write_csv(pa.table(curve), "data.csv")
    folder(**curve)
    here = streamed(line := f"slope --shape D {name} --format json")
    with local_cluster(processes=False) as cluster:
        assert streamed(f"{line} --scheduler {cluster.scheduler_address}") == here
    of_part = parts._of_part  # workers that see other files, or none
    monkeypatch.setattr(parts, "_of_part", lambda function, task: of_part(function, (task[0], [None])))
    assert streamed(line) == here


def test_a_cluster_reads_a_table_and_fits_its_folds(streamed, random, local_cluster):
    a, b = random.random((2, N))
    kind = random.choice(["p", "q", None], N)
    pcsv.write_csv(pa.table({"a": a, "b": b, "kind": kind, "y": a * b + random.standard_normal(N)}), "data.csv")
    here = streamed(line := "slope data.csv --max-dim 10 --format json")
    with local_cluster(processes=False) as cluster:
        assert streamed(f"{line} --scheduler {cluster.scheduler_address}") == here
        assert cluster.scheduler.n_tasks > 2 * 8 + 5  # two passes over the spans, and the folds
    assert here.record["streamed"]["rows"]["additive"] == N


NOTES = {
    "plain": lambda i: f"n{i % 7}",
    "line breaks": lambda i: f'"a\n{i % 7},1,2\n""b"""' if i < N // 5 else "n",
    "late line breaks": lambda i: '"' + "7,7,7\n" * 3 + '"' if N // 2 < i < N - 9 else "n",
    "remarks": lambda i: "n\n# a remark\n" if i % 5000 == 4999 else "é",
}


@pytest.mark.parametrize(
    ("kind", "encoding", "fewest"),
    [
        ("plain", "utf-8-sig", 3),
        ("line breaks", "utf-8", 1),
        ("late line breaks", "utf-8", 2),
        ("remarks", "utf-8", 3),
        ("remarks", "utf-16", 1),
        ("remarks", "cp1252", 3),
    ],
)
def test_the_spans_of_a_text_file_hold_its_rows(tmp_path, monkeypatch, kind, encoding, fewest):
    monkeypatch.setattr(spans, "PART_BYTES", 100_003)
    lines = "".join(f"{i},{i / 8},{NOTES[kind](i)}\r\n" for i in range(N))
    (tmp_path / "data.csv").write_bytes(f"A title\n\nx,y,note\n{lines}\nSource: none\n".encode(encoding))
    found = []
    for split in (True, False):
        stream = Stream.of(open_table(str(tmp_path / "data.csv"), ReadOptions()), Roles(x=["note", "x"], y=["y"]))
        whole = parts.Parts(stream, Workers(jobs=1))
        survey = whole.scan(Survey(0.5))
        assert len(whole._parts) >= fewest if split else len(whole._parts) == 1
        assert whole.is_counted == (split and kind != "plain" and encoding != "utf-16")
        rows = survey.sample()
        assert (survey.n, rows.x[1].values.tolist()) == (N, (rows.rows - 1).tolist())
        found.append((rows.x[0].as_text(), stream.table.notes))
        monkeypatch.setattr(spans, "PART_BYTES", 1 << 30)
    assert found[0] == found[1]


def test_parts_with_no_rows_are_no_empty_file(streamed, curve):
    Path("parts").mkdir()
    pq.write_table(pa.table(curve), "parts/0.parquet")
    pq.write_table(pa.table(curve).slice(0, 0), "parts/1.parquet")
    pcsv.write_csv(pa.table(curve), "data.csv")
    Path("data.csv").write_text(Path("data.csv").read_text() + ",\n" * 200_000)
    assert [streamed(f"slope {name} --shape D --format json").record["n"] for name in ("parts", "data.csv")] == [N, N]


def test_a_sample_holds_only_its_own_levels(folder, curve, tmp_path):
    name = folder(customer=[None if i % 50 == 0 else f"c{i // 2}" for i in range(N)], **curve)
    stream = Stream.of(open_table(str(tmp_path / name), ReadOptions()), Roles(x=["customer", "x"], y=["y"]))
    survey = parts.Parts(stream, Workers(jobs=1)).scan(Survey(0.2))
    assert all(len(rows.x[0].levels) <= rows.n for rows in survey.pieces + survey.marks)
    sample = survey.sample()
    assert list(sample.x[0].as_text()) == [f"c{(row - 1) // 2}" for row in sample.rows]


def test_a_bad_row_in_a_late_span_is_named_by_its_number(streamed, curve):
    lines = [f"{x},{y}\n" for x, y in zip(*curve.values(), strict=True)]
    lines[25_000] = "1,2,3\n"
    Path("data.csv").write_text("x,y\n" + "".join(lines))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("penalize_cli.io.text.BLOCK_BYTES", 50_000)
        patch.setattr("penalize_cli.io.source.HEAD_BYTES", 1000)
        ran = streamed("slope data.csv --shape D")
    assert (ran.code, "row 25001" in ran.err) == (2, True)
