"""The REML fit of a sum of terms, each with a strength of its own."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.losses.response import Response
from penalize_cli.regression.solvers.additive.levels import Levels
from penalize_cli.regression.solvers.paths import Step
from penalize_cli.solvers.matrix import Matrix
from penalize_cli.solvers.newton import Newton, Solution
from penalize_cli.solvers.penalties import Ridge
from penalize_cli.solvers.variances import Expansion, block_ridge
from penalize_cli.terms.factor import Factor
from penalize_cli.terms.term import Term, blocks_of, model_matrix

MOST_ROUNDS = 8  # by then only terms that hardly matter are still moving
SWEEPS = 4  # over the large factors, in a round


class Smooths:
    """`large` factors are backfitted. A term that gains less than its price is dropped: its strength is infinite."""

    fit: Solution
    strengths: Array  # of the intercept, and of each term

    def __init__(
        self,
        data: Data,
        terms: Sequence[Term],
        large: Sequence[Factor],
        prices: Sequence[float],
        start: "Smooths | None" = None,
    ) -> None:
        self.data = data
        self.terms = terms
        self.response = Response.of(data)
        self.origin = data.loss.origin(self.response.y, self.response.weights)
        self.response = replace(self.response, y=self.response.y - self.origin)
        self.levels = [Levels(factor, data.x[factor.variable].values, self.response) for factor in large]
        blocks = blocks_of(terms)
        self.blocks = blocks.repeat(data.loss.width)
        matrix = Matrix(lambda rows: model_matrix(terms, data.block(rows)), data.n, len(blocks))
        self.on_rows = Newton(matrix, self.response)
        self.newton = self.on_rows if large or data.n < 10 * len(blocks) else self.on_rows.reduced()
        self.block_of = {id(term): block for block, term in enumerate(terms, 1)}
        self._start(start)
        self._settle(np.r_[0, prices])

    def _start(self, start: "Smooths | None") -> None:
        """From too smooth a start, a wiggle is never found; from too rough a one, few rows are interpolated."""
        width = self.data.loss.width
        n = self.response.n
        coefficients = np.zeros(len(self.blocks))
        coefficients[:width] = self.data.loss.link(np.asarray(self.response.mean))
        known = dict[int, float]()
        for block, term in enumerate(self.terms, 1):
            was = start and start.block_of.get(id(term))
            if start and was:
                coefficients[self.blocks == block] = start.fit.coefficients[start.blocks == was]
                coefficients[:width] = start.fit.coefficients[:width]
                if start.data is self.data and np.isfinite(start.strengths[was]):  # a sample misses what is slight
                    known[block] = start.strengths[was]
        self.fit = self.newton.at(coefficients)
        sizes = np.bincount(self.blocks, self.newton.information(self.fit.mean).diagonal()) / width
        self.strengths = np.r_[0, np.maximum(sizes[1:], 1e-12 * sizes[0]) / n * 10 * len(self.blocks) / n]
        self.strengths[list(known)] = list(known.values())

    def _settle(self, prices: Array) -> None:
        self.freedom = np.zeros(len(self.strengths))
        for taken in range(MOST_ROUNDS):  # the first has no degrees of freedom yet for its dispersion
            before = [levels.strength for levels in self.levels]
            self._refit()
            self.strengths, self.freedom, was_settled = self._expansion().settled(self.strengths)
            if taken and was_settled and np.allclose([levels.strength for levels in self.levels], before, rtol=0.05):
                break
        if self.levels:
            self.levels = [levels for levels in self.levels if levels.gain(self.dispersion) > np.log(self.response.n)]
            self._offset_by_levels()
            self._refit()
        self.strengths, self.freedom = self._expansion().pruned(self.strengths, prices)
        self._refit()

    def _expansion(self) -> Expansion:
        return Expansion.at(self.newton, self.fit, self.blocks, self.strengths, self.dispersion)

    def _refit(self) -> None:
        self.fit = self.newton.fit(self.ridge, self.fit)
        for _ in range(SWEEPS if self.levels else 0):
            predictor = self.newton.predictor(self.fit.coefficients)
            for levels in self.levels:
                predictor = levels.refit(predictor, self.dispersion)
            self._offset_by_levels()
            self.fit = self.newton.fit(self.ridge, self.fit)

    def _offset_by_levels(self) -> None:
        self.on_rows.offset = sum((levels.offset for levels in self.levels), self.response.offset)
        self.fit = self.newton.at(self.fit.coefficients)

    @property
    def ridge(self) -> Ridge:
        return block_ridge(self.blocks, self.strengths)

    @property
    def kept(self) -> list[Term]:
        return [term for term, strength in zip(self.terms, self.strengths[1:], strict=True) if np.isfinite(strength)]

    @property
    def dispersion(self) -> float:
        spent = self.freedom.sum() + sum(levels.shrinkage.sum() for levels in self.levels)
        return self.newton.response.dispersion(self.fit.mean, spent)

    def freedom_of(self, variable: int) -> float:
        """Of the terms in this variable alone."""
        return sum(df for term, df in zip(self.terms, self.freedom[1:], strict=True) if term.variables == (variable,))

    @cached_property
    def null(self) -> Step:
        """The fit of the intercept alone."""
        newton = Newton(Matrix.of(np.ones((1, self.data.n))), self.response)
        return Step.of(newton.response, newton.null, self.data.loss.rank)

    @cached_property
    def _means(self) -> Array:
        return self.data.loss.mean(self.on_rows.predictor(self.fit.coefficients))

    @cached_property
    def scores(self) -> Array:
        """Each row's, over √φ, with a column for each class."""
        return self.response.scores(self._means).reshape(self.data.n, -1) / np.sqrt(self.dispersion)

    @cached_property
    def weights(self) -> Array:
        """The variances of the `scores`, as the model has them."""
        return self.response.information(self._means).reshape(self.data.n, -1)
