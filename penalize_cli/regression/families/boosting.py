"""`boosting`: boosted trees are a nested list, indexed by the round, which the V-fold penalty selects.

A candidate is the mean of the folds' boosters, each cut short at that round.
"""

import os
from functools import partial

import numpy as np

from penalize_cli.data.dataset import Data
from penalize_cli.data.folds import Folds
from penalize_cli.data.progress import track
from penalize_cli.data.text import plural
from penalize_cli.losses import Loss
from penalize_cli.models.function import Function
from penalize_cli.models.held_out import HeldOut
from penalize_cli.models.path import ModelPath, Shapes, VFold
from penalize_cli.models.sums import Sum
from penalize_cli.regression.held_out import splits_of
from penalize_cli.regression.solvers.boosting import MANY_ROWS, STRIDE, Boosted, boost
from penalize_cli.selection.family import Family, FamilyOptions

ROUNDS = 400  # and half as many again on a long table, which fits fewer folds


def boosting(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    """A fold that stopped early keeps its last trees through the later rounds."""
    folds = options.folds or Folds.of(data, seed=options.seed)
    splits = splits_of(folds)
    # Threads within a tree pay only on a long table, which has too few folds to fill the cores.
    has_cores = data.n > MANY_ROWS and options.map_folds is not map
    threads = max((os.cpu_count() or 1) // len(splits), 1) if has_cores else 1
    tasks = ((data.take(seen), data.take(held), options.seed + k) for k, (seen, held) in enumerate(splits))
    most = options.max_dim or (ROUNDS if len(splits) > 2 else ROUNDS * 3 // 2)
    boost_fold = partial(_boost_fold, most, threads)
    boosters = list(track(options.map_folds(boost_fold, tasks), len(splits), "boosted folds"))
    length = max(len(booster.fitted) for booster in boosters)
    curves = [np.pad(booster[1:], ((0, 0), (0, length - len(booster.fitted))), "edge") for booster in boosters]
    fitted, held_out = np.transpose(curves, (1, 0, 2))
    shares = np.array([len(held) for _, held in splits])
    rounds = STRIDE * np.arange(length)

    def model(i: int) -> Function:
        return Sum(tuple(b.trees.first(rounds[i]) for b in boosters), np.full(len(splits), 1 / len(splits)))

    def unseen(i: int) -> HeldOut:
        """Each fold is cut where the others do best, so that its own rows do not flatter it."""
        others = shares @ held_out - shares[:, None] * held_out
        cuts = rounds[others.argmin(axis=1) if len(splits) > 1 else [i]]
        functions = [booster.trees.first(cut) for booster, cut in zip(boosters, cuts, strict=True)]
        return HeldOut.of(folds.by, data, [held for _, held in splits], functions)

    return ModelPath(
        [plural(count, "round") for count in rounds.tolist()],
        rounds.astype(float),
        fitted.mean(axis=0),
        Shapes.of("V-fold", rounds),
        data.size,
        lambda i: {"rounds": rounds[i]},
        model,
        calibration=VFold(fitted.mean(axis=0), shares @ held_out / shares.sum()),
        held_out=unseen,
        ending="exhausted" if options.max_dim else "complete",
    )


def _boost_fold(rounds: int, threads: int, task: tuple[Data, Data, int]) -> Boosted:
    rows, held, seed = task
    return boost(rows, held, max(rounds, STRIDE), seed, threads)


FAMILIES = {"boosting": Family(boosting, "predictors", form="trees", limit=20_000, losses=Loss)}
