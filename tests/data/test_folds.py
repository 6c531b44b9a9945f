from dataclasses import replace

import numpy as np
import pytest

from penalize_cli.data.columns import Column
from penalize_cli.data.copies import originals
from penalize_cli.data.dataset import Data
from penalize_cli.data.folds import Folds


def sample(n=300, seed=0, width=3):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, width))
    return Data.of_arrays(x, x[:, 0] + rng.standard_normal(n))


def test_each_row_is_held_out_once_and_rare_classes_are_spread():
    data = Data.of_arrays(sample(103).matrix, (np.arange(103) < 5) * 1.0)
    folds = Folds.of(data)
    assert folds.by == "rows"
    assert sorted(np.concatenate([held for _, held in folds])) == list(range(103))
    for fitted, held in folds:
        assert len(held) in (20, 21)
        assert sorted([*fitted, *held]) == list(range(103))
        assert data.y[0].values[held].sum() == 1


def test_groups_stay_whole_and_a_blank_is_a_group_of_one():
    group = np.r_[np.nan, np.nan, np.arange(298) % 17]
    folds = Folds.of(replace(sample(), group=Column("site", group, "text")))
    assert (folds.by, folds.n_units) == ("groups", 19)
    for fitted, held in [*folds, (folds.resample(0), np.setdiff1d(np.arange(300), folds.resample(0)))]:
        assert not np.isin(group[held], group[fitted]).any()


def test_there_are_no_more_folds_than_groups():
    folds = Folds.of(replace(sample(), group=Column("site", np.arange(300.0) % 3, "text")))
    assert [len(held) for _, held in folds] == [100, 100, 100]


@pytest.mark.parametrize("along_x", [False, True])
def test_blocks_are_runs_along_the_dependence(along_x):
    data = sample(width=1)
    folds = Folds.of(data, rho=0.5, along_x=along_x)
    order = np.argsort(data.x[0].values) if along_x else np.arange(300)
    assert folds.by == "blocks"
    assert np.array_equal(folds.units[order], np.arange(300) // 12)


@pytest.mark.parametrize("kind", ["numbers", "outcomes", "rounded x"])
@pytest.mark.parametrize("rho", [0, 0.5])
def test_copies_share_a_fold(kind, rho):
    data = sample(width=1 if kind == "rounded x" else 3)
    x = data.matrix.round(1) if kind == "rounded x" else data.matrix
    y = (data.y[0].values > 0) * 1.0 if kind == "outcomes" else data.y[0].values
    source = np.r_[np.arange(300), np.random.default_rng(1).integers(300, size=150)]
    copied = Data.of_arrays(x[source], y[source])
    assert np.array_equal(originals(copied), source)
    fold = Folds.of(copied, rho=rho).fold
    assert np.array_equal(fold, fold[source])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["outcomes", "sure outcomes", "counts", "rounded", "zeros", "redundant"])
def test_ties_of_coarse_columns_are_no_copies(kind, seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(4, size=(1000, 3)) * 1.0
    age = rng.integers(100, size=(1000, 1)) * 1.0
    noise = rng.standard_normal(1000)
    x, y = {
        "outcomes": (x, x[:, 0] + noise > 1.5),
        "sure outcomes": (x, x[:, 0] + 0.2 * noise > 1.5),
        "counts": (x, rng.poisson(1 + x[:, 0])),
        "rounded": (age, np.rint(age[:, 0] + 0.5 * noise)),
        "zeros": (age, np.maximum(noise, 0)),
        "redundant": (np.c_[age, age**2, age % 7], noise > 0.5),
    }[kind]
    assert np.array_equal(originals(Data.of_arrays(x, y * 1.0)), np.arange(1000))
