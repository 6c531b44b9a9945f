"""Nested linear classes under the exponential or the logistic loss, bounded at every point of the population.

They are convex and bounded, as Theorem 3 asks. Their suprema are of differences of convex functions, which no formula
gives, so each is bounded from above. With δ = f − f*, and a combination t R + e R̂ in which t + e < 0:

1. Its gradient at f* is (t + e) ∇R + e (∇R̂ − ∇R). The first part is never positive along δ, since f* minimises R.
2. At each point, the remainder is at most κ δ²/2, for the largest κ that any value within the bounds needs.
3. That leaves a quadratic in the coefficients. It is maximised exactly over a ball, and over a box along its own axes.
   Both hold the class, so the lesser maximum is a bound.
"""

from collections.abc import Callable

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.oracle.balls import maximise_in_ball
from penalize_cli.oracle.losses import MarginLoss
from penalize_cli.oracle.population import Population
from penalize_cli.oracle.spaces import Spaces
from penalize_cli.oracle.theorems import Classes, Risks

LOG_ODDS = 3.0  # on each side of the overall ones: odds 20 times as high or low. A wider range loosens step 2.
NEAR = 1e-5  # a difference quotient over this step has five digits, and a shorter one would lose them to rounding
MOST_STEPS = 60  # of Newton's method, which takes about five
CONVERGED = 1e-14  # of the risk, which is of order 1
DAMPING = 1e-8  # keeps a step finite along functions that vanish on the sample; it does not move the minimum


class Polytopes(Classes):
    """Draws must be made at the population's nodes, where the bounds hold."""

    bounded = True
    exact = False

    def __init__(self, population: Population, loss: MarginLoss, spaces: Spaces) -> None:
        self.spaces = spaces
        self.sizes = spaces.sizes
        self.dimension = spaces.dimension
        self.loss = loss
        self.radius = loss.scale * LOG_ODDS
        self.centre = float(loss.link(np.array(population.mean)))
        self.basis = spaces.values(population.nodes, np.eye(self.dimension[-1]))
        self.true = population.weights * [np.ones(population.nodes.n), population.truth]
        self.node_of = {row.tobytes(): j for j, row in enumerate(population.nodes.matrix)}
        self.targets = [self._minimiser(self.basis, self.true, np.zeros(d)) for d in self.dimension]
        self.bayes = population.bayes
        self.approximation = self._risks(self.basis, self.true, self.targets) - self.bayes

    def _values(self, basis: Array, beta: Array) -> Array:
        return self.centre + beta @ basis[: len(beta)]

    def _risks(self, basis: Array, moments: Array, betas: list[Array]) -> Array:
        return np.array([self.loss.risk(moments[0], moments[1], self._values(basis, beta)).sum() for beta in betas])

    def _minimiser(self, basis: Array, moments: Array, beta: Array) -> Array:
        """By Newton's method within the bounds, from a start that keeps to them."""
        basis = basis[: len(beta)]
        p, m = moments
        for _ in range(MOST_STEPS):
            f = self._values(basis, beta)
            gradient = basis @ self.loss.slope(p, m, f)
            hessian = (basis * self.loss.curvature(p, m, f)) @ basis.T + DAMPING * np.eye(len(beta))
            step = self._projected(beta - np.linalg.solve(hessian, gradient), hessian) - beta
            while -gradient @ step > CONVERGED:
                before, after = self._risks(basis, moments, [beta, beta + step])
                if after < before:
                    break
                step /= 2
            else:
                break
            beta = beta + step
        return beta

    def _projected(self, beta: Array, metric: Array) -> Array:
        """The nearest point of the class: a least-distance problem, solved by its dual (Lawson and Hanson)."""
        from scipy.optimize import nnls

        basis = self.basis[: len(beta)]
        values = beta @ basis
        if np.abs(values).max() <= self.radius:
            return beta
        root = np.linalg.inv(np.linalg.cholesky(metric))
        normals = root @ basis
        last = np.eye(len(beta) + 1)[-1]
        constraints = np.vstack([np.hstack([-normals, normals]), np.r_[values, -values] - self.radius])
        residual = constraints @ nnls(constraints, last)[0] - last
        return beta - root.T @ residual[:-1] / residual[-1]

    def minimisers(self, sample: Data) -> tuple[Array, Callable[[int], Array]]:
        basis = self.spaces.values(sample, np.eye(self.dimension[-1]))
        moments = np.array([np.ones(sample.n), sample.response.values]) / sample.n
        # A row that is not in the population can lie so far out that only the constant is a safe start.
        with np.errstate(over="ignore", invalid="ignore"):
            betas = [self._minimiser(basis, moments, np.zeros(d)) for d in self.dimension]
        return self._risks(basis, moments, betas), lambda k: self.loss.mean(self._values(basis, betas[k]))

    def risks(self, draw: Data) -> Risks:
        nodes = [self.node_of[row.tobytes()] for row in draw.matrix]
        count = self.basis.shape[1]
        empirical = np.array([np.bincount(nodes, y, count) for y in (None, draw.response.values)]) / draw.n
        basis = self.basis[:, empirical[0] > 0]
        moments = empirical[:, empirical[0] > 0]
        betas = [self._minimiser(basis, moments, target) for target in self.targets]
        contrast = self._risks(basis, moments, betas)
        return Risks(
            contrast=contrast,
            excess=self._risks(self.basis, self.true, betas) - self.bayes,
            empirical_excess=self._risks(basis, moments, self.targets) - contrast,
            condition_1=np.array([self._supremum_bound(1, -2, empirical, target) for target in self.targets]),
            condition_2=np.array([self._supremum_bound(-2, 1, empirical, target) for target in self.targets]),
            deviation=np.full(len(contrast), np.nan),
        )

    def _supremum_bound(self, t: int, e: int, empirical: Array, target: Array) -> float:
        """Of t (R(f) − R(f*)) + e (R̂(f) − R̂(f*)) over one class, by the three steps above."""
        basis = self.basis[: len(target)]
        best = self._values(self.basis, target)
        p, m = e * (empirical - self.true)
        gradient = basis @ self.loss.slope(p, m, best)
        curvature = self._greatest_curvature(t * self.true + e * empirical, best)
        a, axes = np.linalg.eigh((basis * curvature) @ basis.T / 2)
        g = gradient @ axes
        b = target @ axes  # the quadratic is Σ g δ + a δ², where δ = β − b
        in_ball = maximise_in_ball(a, g / 2 - a * b, self.radius)[0] + a @ b**2 - g @ b
        reach = self.radius * np.abs(axes.T @ basis) @ self.true[0]  # since β = E[f φ] for an orthonormal φ
        peak = np.divide(-g, 2 * a, out=np.zeros_like(g), where=a < 0)
        delta = np.array([-reach - b, reach - b, np.clip(peak, -reach - b, reach - b)])
        return min(float(in_ball), np.max(g * delta + a * delta**2, axis=0).sum())

    def _greatest_curvature(self, moments: Array, best: Array) -> Array:
        """At each node, the greatest 2 (r(f) − r(f*) − r′(f*) δ) / δ² within the bounds.

        This is a mean of r″ between f* and f, so it turns only where their midpoint is on the axis of r″.
        """
        p, m = moments
        low = self.centre - self.radius
        high = self.centre + self.radius
        delta = np.array([low + 0 * best, high + 0 * best, np.clip(2 * self.loss.axis(p, m) - best, low, high)]) - best
        delta[np.abs(delta) < NEAR] = NEAR
        rise = self.loss.risk(p, m, best + delta) - self.loss.risk(p, m, best)
        return np.max(2 * (rise - self.loss.slope(p, m, best) * delta) / delta**2, axis=0)
