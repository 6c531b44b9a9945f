"""The members of `auto` that see every row of a long table: a sum of broken lines, and the linear model within it.

Both come from one sparse system of normal equations. For least squares that is exact. Under another likelihood it is
one Newton step from a sample's fit, which is as efficient as the whole iteration (Le Cam's one-step estimator).
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.linalg import block_diag

from penalize_cli.data.arrays import Array, Indices, blocks, evenly
from penalize_cli.data.dataset import Data
from penalize_cli.losses import ExponentialFamily
from penalize_cli.losses.response import Response
from penalize_cli.models.additive import Effects
from penalize_cli.models.curves import Pieces
from penalize_cli.models.function import Function
from penalize_cli.models.held_out import HeldOut
from penalize_cli.models.intervals import row_sizes
from penalize_cli.models.sums import Sum
from penalize_cli.noise.model import Noise
from penalize_cli.noise.survey import Scan, landmarks
from penalize_cli.regression.auto.tables import Trial
from penalize_cli.regression.streamed.regression import coded_like
from penalize_cli.terms.calendar import Cycle
from penalize_cli.terms.factor import Factor
from penalize_cli.terms.term import Effect

KNOTS = 32
MOST_CURVES = 30  # a row costs the square of their count, so a wider table gets straight lines
MOST_COEFFICIENTS = 2000
START_ROWS = 200_000
LONGEST_STEP = 2  # of a coefficient, on the scale of a link: Newton's steps overshoot from further away


class Basis:
    """The intercept; a hat function at each quantile of each number; an indicator for each level or step of a cycle."""

    def __init__(self, rows: Data) -> None:
        numbers = {j: x.values for j, x in enumerate(rows.x) if x.kind != "text" and np.ptp(x.values)}
        self.is_curved = 0 < len(numbers) <= MOST_CURVES
        shares = np.linspace(0, 1, KNOTS if self.is_curved else 2)
        self.knots = {j: np.unique(np.quantile(x, shares, method="nearest")) for j, x in numbers.items()}
        self.factors = [Factor(j, len(x.levels)) for j, x in enumerate(rows.x) if x.kind == "text"]
        self.factors += [Factor(j, cycle.steps, cycle) for j in numbers for cycle in Cycle.each_of(rows.x[j])]
        sizes = [1, *map(len, self.knots.values()), *(len(factor) + 1 for factor in self.factors)]
        self.starts = np.cumsum(sizes)

    def linear(self, rows: Data) -> Array:
        """The span of the linear model. A standardised line is the sum of the hats, each times its height there."""
        lines = [(knots - rows.x[j].values.mean()) / rows.x[j].values.std() for j, knots in self.knots.items()]
        return block_diag(*(line[:, None] for line in lines), *(np.eye(len(factor) + 1) for factor in self.factors))

    def __call__(self, x: Array) -> tuple[Indices, Array]:
        """For each row of x, a column: which functions are not zero there, in rising order, and their values."""
        columns = [np.zeros(len(x), int)]
        values = [np.ones(len(x))]
        for (j, knots), start in zip(self.knots.items(), self.starts, strict=False):
            place = np.interp(x[:, j], knots, np.arange(len(knots)))
            left = np.minimum(place.astype(int), len(knots) - 2)
            columns += [start + left, start + left + 1]
            values += [1 - (place - left), place - left]
        for factor, start in zip(self.factors, self.starts[len(self.knots) :], strict=False):
            columns.append(start + factor.levels(x))
            values.append(values[0])
        return np.array(columns), np.array(values)

    def function(self, coefficients: Array, origin: float) -> Function:
        intercept, *shares, _ = np.split(coefficients, self.starts)
        parts: list[Function] = [
            replace(Pieces.through(knots[0], np.ptp(knots), (knots - knots[0]) / np.ptp(knots), heights), variable=j)
            for (j, knots), heights in zip(self.knots.items(), shares, strict=False)
        ]
        effects = zip(self.factors, shares[len(self.knots) :], strict=True)
        parts.append(Effects(tuple(Effect(factor, values[:-1]) for factor, values in effects)))
        return Sum(tuple(parts), np.ones(len(parts)), origin + float(intercept[0]))


@dataclass
class NormalEquations:
    """BᵀWB and BᵀWz, for the weights W and the working response z at the predictor `origin + B start`."""

    like: Data  # some fitted rows, with the ends of their ranges
    noise: Noise
    left_out: Array  # the numbers of some rows
    basis: Basis
    origin: float
    start: Array
    gram: Any = 0.0  # its upper triangle
    moment: Any = 0.0
    pearson: float = 0.0  # at the start
    n: int = 0

    def update(self, block: Data) -> None:
        """The sample has the most extreme y. If it had outliers, so is any y beyond those that it kept."""
        rows = coded_like(self.like, block).without(self.left_out)
        if len(self.noise.outliers):
            kept = self.like.response.values
            rows = rows.take(np.flatnonzero(rows.response.values.clip(kept.min(), kept.max()) == rows.response.values))
        self.add(replace(rows, weights=rows.response.holding(self.noise.precision(rows))))

    def add(self, rows: Data) -> Self:
        sizes = row_sizes(rows)
        p = len(self.start)
        gram = np.zeros((p, p))
        for some in blocks(rows.n, 1, 2000):
            columns, values = self.basis(rows.block(some))
            y = rows.response.values[some]
            predictor = np.sum(self.start[columns] * values, axis=0)
            mean = rows.loss.mean(self.origin + predictor)
            weights = sizes[some] * rows.loss.information(y, mean)
            if 10 * len(values) > p > 100:  # so few are zero that a product of matrices is quicker
                matrix = np.zeros((p, len(y)))
                np.put_along_axis(matrix, columns, values * np.sqrt(weights), axis=0)
                gram += np.triu(matrix @ matrix.T)
            else:
                for k, weighted in enumerate(values * weights):
                    np.add.at(gram.ravel(), (p * columns[k] + columns[k:]).ravel(), (weighted * values[k:]).ravel())
            responses = weights * predictor + sizes[some] * rows.loss.score(y, mean)
            self.moment = self.moment + np.bincount(columns.ravel(), (values * responses).ravel(), p)
            self.pearson += sizes[some] @ rows.loss.squared_residuals(y, mean)
        self.gram = self.gram + gram
        self.n += rows.n
        return self

    def merge(self, other: "NormalEquations") -> None:
        self.gram = self.gram + other.gram
        self.moment = self.moment + other.moment
        self.pearson += other.pearson
        self.n += other.n

    def solved(self, span: Array) -> tuple[Array, float, float]:
        """The coefficients of a ridge fit within the span of some columns, its degrees of freedom, and its ridge.

        That maximises the marginal likelihood, by MacKay's iteration λ = φ df / ‖β‖². The intercept is free.
        """
        gram = self.gram + np.triu(self.gram, 1).T
        means = gram[0, 1:] / gram[0, 0]
        values, vectors = np.linalg.eigh(span.T @ (gram[1:, 1:] - np.outer(means, gram[0, 1:])) @ span)
        values = values.clip(0)
        scores = (self.moment[1:] - means * self.moment[0]) @ span @ vectors
        ridge = least = 1e-10 * gram[0, 0]
        for _ in range(30):
            freedom = np.sum(values / (values + ridge))
            size = np.sum((scores / (values + ridge)) ** 2)
            ridge = np.clip(self.pearson / self.n * freedom / (size or 1), least, 1e20 * least)
        slopes = span @ (vectors @ (scores / (values + ridge)))
        if self.like.loss.scale:
            slopes = slopes.clip(self.start[1:] - LONGEST_STEP, self.start[1:] + LONGEST_STEP)
        return np.r_[self.moment[0] / gram[0, 0] - means @ slopes, slopes], 1 + freedom, ridge


def of_every_row(scan: Scan, noise: Noise, rows: Data, by: str, held: list[Array]) -> dict[str, Trial]:
    """`rows` are the weighted sample. Its `held` ones join the equations only once they have judged the fit.

    Nothing, where related rows would give the held ones away, or the equations would be too many.
    """
    basis = Basis(rows)
    if by != "rows" or noise.copies or not isinstance(rows.loss, ExponentialFamily):
        return {}
    if not 1 < basis.starts[-1] <= MOST_COEFFICIENTS:
        return {}
    unseen = rows.take(np.concatenate(held))
    origin = float(rows.loss.link(np.asarray(Response.of(rows).mean)))
    left_out = np.r_[unseen.rows, noise.set_aside]
    equations = NormalEquations(landmarks(rows), noise, left_out, basis, origin, np.zeros(basis.starts[-1]))
    curved = np.eye(basis.starts[-1] - 1)
    pilot = rows.take(evenly(rows.n, START_ROWS))
    for _ in range(8 if rows.loss.scale else 1):
        equations.start = replace(equations).add(pilot).solved(curved)[0]
    equations = scan(equations)
    whole = replace(equations).add(unseen)
    trials = {}
    for name, span in {"ridge": basis.linear(rows), "additive": curved}.items():
        if name == "ridge" or basis.is_curved:
            judged = HeldOut.of(by, rows, held, [basis.function(equations.solved(span)[0], origin)] * len(held))
            coefficients, freedom, ridge = whole.solved(span)
            function = basis.function(coefficients, origin)
            trials[name] = Trial(function, f"alpha = {ridge:.4g}", freedom, {"alpha": ridge}, (), judged, whole.n)
    return trials
