"""A floating search (Pudil, Novovičová and Kittler): add a feature, move them all, and drop any that became idle."""

from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.regression.solvers.cells import Cells
from penalize_cli.regression.solvers.knots.dictionary import Dictionary
from penalize_cli.regression.solvers.knots.features import FEATURE
from penalize_cli.regression.solvers.knots.fit import LINES, SMOOTH, STEPS, KnotBasis, KnotFit, Style
from penalize_cli.regression.solvers.knots.moves import grown, polished, relocated, retuned, without_weakest

PATIENCE = 3  # additions without a better score: enough for a feature that pays only with its two neighbours
PROGRESS = 0.5  # of the score: less is no improvement, so the search cannot cycle
MARGIN = 30  # of shape: how far a style is followed beyond the best model of an earlier one


class Candidate(NamedTuple):
    basis: KnotBasis
    beta: Array
    rss: float
    df: float
    shape: float
    score: float

    @property
    def sizes(self) -> Array:
        """The coefficients of the features."""
        return self.beta[len(self.beta) - len(self.basis.features) :]


def search(cells: Cells, most: int) -> list[Candidate]:
    """For each style, the best spline found with each number of features, up to `most`."""
    dictionary = Dictionary(cells)
    found = list[Candidate]()
    for style in (SMOOTH, LINES, STEPS):
        found += _search(dictionary, style, most, min(found, key=lambda fit: fit.score, default=None))
    return [fit for fit in found if len(fit.basis.features) <= most]


def _search(dictionary: Dictionary, style: Style, most: int, rival: Candidate | None) -> list[Candidate]:
    cells = dictionary.cells
    fit = retuned(KnotFit(dictionary, style, np.empty(0, FEATURE), cells.weight.sum()))
    best = {0: _candidate(fit)}
    record = fit.score
    idle = 0
    trail = [fit.rss]
    for _ in range(2 * most):
        crowded = len(fit) >= min(most, len(cells) - 1) or fit.df > min(cells.n / 2.5, 2 * len(cells))
        if crowded or idle >= PATIENCE or (rival and _hopeless(fit, rival, trail)):
            break
        fit = retuned(polished(relocated(grown(fit))))
        idle += 1
        while True:
            if len(fit) not in best or fit.score < best[len(fit)].score:
                best[len(fit)] = _candidate(fit)
            if fit.score < record - PROGRESS:
                record = fit.score
                idle = 0
            if len(fit) < 2:
                break
            smaller = polished(relocated(without_weakest(fit)), steps=2)
            if smaller.score >= best[len(smaller)].score - PROGRESS:
                break
            fit = smaller
        trail.append(fit.rss)
    return list(best.values())


def _hopeless(fit: KnotFit, rival: Candidate, trail: list[float]) -> bool:
    """Whether even at twice its recent pace the search would reach the rival's RSS only at a higher price."""
    if fit.score <= rival.score or len(trail) <= PATIENCE:
        return False
    additions = (rival.shape + MARGIN - fit.shape) * len(fit) / fit.shape
    pace = -np.diff(trail[-PATIENCE - 1 :]).min()
    return bool(additions < 0 or fit.rss - 2 * pace * additions > rival.rss)


def _candidate(fit: KnotFit) -> Candidate:
    return Candidate(KnotBasis(fit.style, fit.features, fit.ridge), fit.beta, fit.rss, fit.df, fit.shape, fit.score)
