"""A floating search (Pudil, Novovičová and Kittler): add a feature, move them all, and drop any that became idle."""

from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.regression.solvers.cells import Cells
from penalize_cli.regression.solvers.knots.dictionary import Dictionary
from penalize_cli.regression.solvers.knots.fit import LINES, SMOOTH, STEPS, Fit, Spline, Style
from penalize_cli.regression.solvers.knots.moves import grown, polished, relocated, retuned, weakest
from penalize_cli.terms.features import FEATURE

PATIENCE = 3  # additions without a better score: enough for a feature that pays only with its two neighbours
PROGRESS = 0.5  # of the score: less is no improvement, so the search cannot cycle
REPAIR = 30  # in σ²: the most that moving the other features is expected to make up for one that is dropped
MARGIN = 30  # of shape: how far a style is followed beyond the best model of an earlier one


class Found(NamedTuple):
    spline: Spline
    beta: Array
    rss: float
    df: float
    shape: float
    score: float


def search(cells: Cells, most: int) -> list[Found]:
    """For each style, the best spline found with each number of features, up to `most`."""
    dictionary, found = Dictionary(cells), list[Found]()
    for style in (SMOOTH, LINES, STEPS):
        found += _search(dictionary, style, most, min(found, key=lambda fit: fit.score, default=None))
    return [fit for fit in found if len(fit.spline.features) <= most]


def _search(dictionary: Dictionary, style: Style, most: int, rival: Found | None) -> list[Found]:
    cells = dictionary.cells
    fit = retuned(Fit(dictionary, style, np.empty(0, FEATURE), cells.weight.sum()))
    best, record, idle, trail = {0: _found(fit)}, fit.score, 0, [fit.rss]
    for _ in range(2 * most):
        crowded = len(fit) >= min(most, len(cells) - 1) or fit.df > min(cells.n / 2.5, 2 * len(cells))
        if crowded or idle >= PATIENCE or (rival and _hopeless(fit, rival, trail)):
            break
        fit, idle = retuned(polished(relocated(grown(fit)))), idle + 1
        while True:
            if len(fit) not in best or fit.score < best[len(fit)].score:
                best[len(fit)] = _found(fit)
            if fit.score < record - PROGRESS:
                record, idle = fit.score, 0
            if not (smaller := _smaller(fit, best[len(fit) - 1].score if len(fit) - 1 in best else np.inf)):
                break
            fit = smaller
        trail.append(fit.rss)
    return list(best.values())


def _smaller(fit: Fit, to_beat: float) -> Fit | None:
    """Without the weakest feature, if that beats the best score of its size."""
    if len(fit) < 2:
        return None
    feature, excess = weakest(fit)
    if excess > REPAIR or fit.score + excess > to_beat + REPAIR:
        return None
    smaller = polished(relocated(fit.having(np.delete(fit.features, feature))), steps=2)
    return smaller if smaller.score < to_beat - PROGRESS else None


def _hopeless(fit: Fit, rival: Found, trail: list[float]) -> bool:
    """Whether even at twice its recent pace the search would reach the rival's RSS only at a higher price."""
    if fit.score <= rival.score or len(trail) <= PATIENCE:
        return False
    additions = (rival.shape + MARGIN - fit.shape) * len(fit) / fit.shape
    pace = -np.diff(trail[-PATIENCE - 1 :]).min()
    return bool(additions < 0 or fit.rss - 2 * pace * additions > rival.rss)


def _found(fit: Fit) -> Found:
    return Found(Spline(fit.style, fit.features, fit.ridge), fit.beta, fit.rss, fit.df, fit.shape, fit.score)
