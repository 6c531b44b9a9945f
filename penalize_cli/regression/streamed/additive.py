"""The members of `auto` that see every row of a long table: `additive`, and the linear model within it.

A sample gives the terms and a first fit, and one pass their normal equations. For least squares that is exact. Under
another likelihood it is one Newton step, which is as efficient as the whole iteration (Le Cam's one-step estimator).
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.sparse import csc_array

from penalize_cli.data.arrays import Array, blocks, evenly
from penalize_cli.data.dataset import Data
from penalize_cli.data.text import plural
from penalize_cli.losses import ExponentialFamily
from penalize_cli.models.additive import additive_function
from penalize_cli.models.function import Function
from penalize_cli.models.held_out import HeldOut
from penalize_cli.models.intervals import row_sizes
from penalize_cli.noise.model import Noise
from penalize_cli.noise.survey import Scan, landmarks
from penalize_cli.regression.auto.tables import Trial
from penalize_cli.regression.solvers.additive.search import MOST_COEFFICIENTS, Search, is_idle
from penalize_cli.regression.streamed.regression import coded_like
from penalize_cli.solvers.matrix import solve
from penalize_cli.solvers.mixed import LONGEST_STEP, MOST_ROUNDS
from penalize_cli.solvers.variances import Expansion, block_ridge
from penalize_cli.terms.factor import Factor
from penalize_cli.terms.splines import Spline
from penalize_cli.terms.term import Effect, Term, blocks_of, model_matrix

START_ROWS = 100_000
ROOM = 400  # coefficients, to which the terms may grow: a row costs their square


@dataclass
class NormalEquations:
    """XᵀWX and XᵀWz, for the weights W and the working response z at the predictor `origin + X start`."""

    like: Data  # some fitted rows, with the ends of their ranges
    noise: Noise
    left_out: Array  # the numbers of some rows
    terms: list[Term]
    factors: list[Factor]  # whose columns come last, and are sparse
    origin: float
    start: Array
    gram: Any = 0.0  # its lower triangle
    sums: Any = 0.0
    pearson: float = 0.0  # at the start
    n: int = 0

    @classmethod
    def of(cls, search: Search, like: Data, noise: Noise, left_out: Array) -> Self:
        """Of no rows yet. The terms that the sample dropped get another trial."""
        smooths = search.smooths
        known = {id(term): smooths.fit.coefficients[smooths.blocks == k] for k, term in enumerate(smooths.terms, 1)}
        known |= {id(levels.factor): levels.effects for levels in smooths.levels}
        terms = [term for term in search.terms if not isinstance(term, Factor)]
        factors = [term for term in [*search.terms, *search.large] if isinstance(term, Factor)]
        start = [smooths.fit.coefficients[:1], *(known.get(id(term), np.zeros(len(term))) for term in terms + factors)]
        return cls(like, noise, left_out, terms, factors, smooths.origin, np.concatenate(start))

    def update(self, block: Data) -> None:
        """The sample has the most extreme y. If it had outliers, so is any y beyond those that it kept."""
        rows = coded_like(self.like, block).without(self.left_out)
        if len(self.noise.outliers):
            kept = self.like.response.values
            rows = rows.take(np.flatnonzero(rows.response.values.clip(kept.min(), kept.max()) == rows.response.values))
        self.add(replace(rows, weights=rows.response.holding(self.noise.precision(rows))))

    def add(self, rows: Data) -> Self:
        sizes = row_sizes(rows)
        gram = np.zeros((len(self.start),) * 2)
        for some in blocks(rows.n, 1, 4000):
            x = rows.block(some)
            y = rows.response.values[some]
            dense = model_matrix(self.terms, x)
            sparse = _indicators(self.factors, x)
            k = len(dense)
            predictor = self.start[:k] @ dense + self.start[k:] @ sparse
            mean = rows.loss.mean(self.origin + predictor)
            weights = sizes[some] * rows.loss.information(y, mean)
            responses = weights * predictor + sizes[some] * rows.loss.score(y, mean)
            self.sums = self.sums + np.r_[dense @ responses, sparse @ responses]
            self.pearson += sizes[some] @ rows.loss.squared_residuals(y, mean)
            dense *= np.sqrt(weights)
            sparse.data *= np.sqrt(weights).repeat(len(self.factors))
            gram[:k, :k] += dense @ dense.T
            gram[k:, :k] += sparse @ dense.T
            crossed = (sparse @ sparse.T).tocoo()
            gram[k + crossed.row, k + crossed.col] += crossed.data
        self.gram = self.gram + np.tril(gram)
        self.n += rows.n
        return self

    def merge(self, other: "NormalEquations") -> None:
        self.gram = self.gram + other.gram
        self.sums = self.sums + other.sums
        self.pearson += other.pearson
        self.n += other.n

    def expansion(self, blocks: Array) -> Expansion:
        """With these blocks of shrinkage for the coefficients."""
        gram = self.gram + np.tril(self.gram, -1).T
        return Expansion(np.arange(len(blocks)), blocks, gram, self.sums, max(self.pearson / self.n, 1e-300))

    def function(self, blocks: Array, strengths: Array) -> Function:
        gram = self.expansion(blocks).gram
        ridge = block_ridge(blocks, strengths)
        kept = ridge.columns
        beta = np.zeros(len(blocks))
        beta[kept] = solve(gram[np.ix_(kept, kept)] + np.diag(ridge.strengths), self.sums[kept])
        if self.like.loss.has_link:
            start = ridge.restrict(self.start)
            beta = start + self._shortened(beta - start)
            beta[0] += (self.sums[0] - gram[0] @ beta) / gram[0, 0]
        terms = [*self.terms, *self.factors]
        owners = blocks_of(terms)
        effects = [Effect(term, beta[owners == k]) for k, term in enumerate(terms, 1) if k in owners[kept]]
        return additive_function(self.origin + float(beta[0]), effects, self.like.is_curve)

    def _shortened(self, step: Array) -> Array:
        """Newton's step overshoots where the sample had few rows: at a rare level, or towards the end of a range."""
        dense = model_matrix(self.terms, self.like.matrix)
        variables = np.array([-1, *(term.variables[0] for term in self.terms)])[blocks_of(self.terms)]
        for j in np.unique(variables[1:]):
            own = np.flatnonzero(variables == j)
            step[own] /= max(np.abs(step[own] @ dense[own]).max() / LONGEST_STEP, 1)
        return np.r_[step[: len(dense)], step[len(dense) :].clip(-LONGEST_STEP, LONGEST_STEP)]


def _indicators(factors: list[Factor], x: Array) -> Any:
    """The factors' part of `model_matrix`, with an entry for each factor in each column."""
    counts = np.array(list(map(len, factors)), int)
    levels = np.reshape([factor.levels(x) for factor in factors], (len(factors), len(x))).T.astype(int)
    places = np.cumsum(counts) - counts + np.minimum(levels, counts - 1)
    entries = 1.0 * (levels < counts).ravel(), places.ravel(), len(factors) * np.arange(len(x) + 1)
    return csc_array(entries, shape=(counts.sum(), len(x)))


def of_every_row(scan: Scan, noise: Noise, rows: Data, by: str, held: list[Array]) -> dict[str, Trial]:
    """`rows` are the weighted sample. Its `held` ones join the equations only once they have judged the fit.

    Nothing, where related rows would give the held ones away, or the equations would be too many.
    """
    if by != "rows" or noise.copies or not isinstance(rows.loss, ExponentialFamily):
        return {}
    if not 0 < sum(len(x.levels) or 2 for x in rows.x if not is_idle(x)) <= MOST_COEFFICIENTS:
        return {}
    like = landmarks(rows)
    unseen = rows.take(np.concatenate(held)).without(like.rows)  # the terms reach to these, and need them at their ends
    first = np.union1d(evenly(rows.n, START_ROWS), np.flatnonzero(np.isin(rows.rows, like.rows)))
    search = Search(rows.take(first), room=ROOM)
    equations = scan(NormalEquations.of(search, like, noise, np.r_[unseen.rows, noise.set_aside]))
    whole = replace(equations).add(unseen)

    # Ridge shrinks the lines, the levels and the calendar alike, and has the curves in a block that is left out.
    terms = [*equations.terms, *equations.factors]
    by_term = blocks_of(terms)
    by_kind = np.array([0, *(2 if isinstance(term, Spline) else 1 for term in terms)])[by_term]
    unit = whole.gram[0, 0] / whole.n
    members = {
        "ridge": (by_kind, np.array([0, unit, np.inf])),
        "additive": (by_term, np.r_[0, np.bincount(by_term, whole.gram.diagonal())[1:] / whole.n]),
    }
    trials = {}
    for name, (shrunken_alike, strengths) in members.items():
        expansion = equations.expansion(shrunken_alike)
        for _ in range(MOST_ROUNDS):
            strengths, freedom, is_settled = expansion.settled(strengths)
            if is_settled:
                break
        judged = HeldOut.of(by, rows, held, [equations.function(shrunken_alike, strengths)] * len(held))
        alpha = min(strengths[1], 1e10 * whole.gram[0, 0])
        label = f"alpha = {alpha:.4g}" if name == "ridge" else plural(np.isfinite(strengths[1:]).sum(), "term")
        parameters = {"alpha": alpha} if name == "ridge" else {}
        trials[name] = Trial(
            whole.function(shrunken_alike, strengths), label, freedom.sum(), parameters, (), judged, whole.n
        )
    return trials
