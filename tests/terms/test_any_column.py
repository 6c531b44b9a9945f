"""No kind of predictor stops a run, and each gives what it knows."""

import numpy as np
import pytest

from penalize_cli import load, slope

FAMILIES = ["nested", "lasso", "ridge", "additive"]


def saved(record, tmp_path):
    record.model.save(tmp_path / "m.json")
    return load(tmp_path / "m.json")


@pytest.mark.parametrize("family", FAMILIES)
def test_thousands_of_levels_are_shrunken_and_an_idle_set_gains_nothing(random, tmp_path, family):
    effects = random.standard_normal(2000)
    shop, idle = random.integers(0, 2000, (2, 12_000))
    x = random.standard_normal(12_000)
    columns = {"x": x, "shop": np.char.add("s", shop.astype(str)), "idle": np.char.add("i", idle.astype(str))}
    mean = x + effects[shop]
    y = mean + random.standard_normal(12_000)
    record = slope({k: v[:8000] for k, v in columns.items()}, y[:8000], family=family, noise="constant")
    error = saved(record, tmp_path).predict({k: v[8000:] for k, v in columns.items()}) - mean[8000:]
    assert np.mean(error**2) < 0.29  # the best possible is the mean of 1/(1 + rows of the level), 0.245


@pytest.mark.parametrize("family", FAMILIES)
def test_a_date_gives_its_trend_and_its_calendar(random, tmp_path, family):
    seconds = np.sort(random.integers(0, 1000 * 86400, 3000))
    days, x = seconds / 86400, random.standard_normal(3000)
    mean = x + days / 500 + np.sin(2 * np.pi * days) + np.cos(2 * np.pi * days / 365.25) + 2 * (days // 1 % 7 == 2)
    columns = {"x": x, "t": seconds.astype("datetime64[s]")}
    y = mean + 0.3 * random.standard_normal(3000)
    record = slope({k: v[:2500] for k, v in columns.items()}, y[:2500], family=family)
    error = saved(record, tmp_path).predict({k: v[2500:] for k, v in columns.items()}) - mean[2500:]
    assert np.mean(error**2) < 0.01


@pytest.mark.parametrize("family", [*FAMILIES, "stepwise", "tree", "knn", "kernel-ridge", "gaussian-process"])
def test_odd_columns_stop_nothing(random, tmp_path, family):
    x = random.standard_normal(200)
    spoilt = np.r_[np.inf, -1.7e308, 9.97e36, x[3:]]
    odd = {"one": np.ones(200), "blank": np.full(200, np.nan), "tiny": 1e-200 * x[::-1], "huge": 1e200 * x[::-1]}
    columns = {"x": spoilt, **odd, "id": np.char.add("r", np.arange(200).astype(str))}
    record = slope(columns, x + 0.1 * random.standard_normal(200), family=family, missing="fill")
    assert record["n"] == 200
    fitted = saved(record, tmp_path).predict(columns)
    assert np.mean((fitted - x)[3:] ** 2) < 0.05
    assert np.ptp(fitted[:3]) < 1e-9
