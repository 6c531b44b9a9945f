"""Penalties on coefficients, each with the exact minimum of itself plus a quadratic."""

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.datatype import datatype
from penalize_cli.solvers.matrix import Information, solve


@datatype
class Ridge:
    """Σ strength × β²/2 on the given columns, the others being held at zero."""

    columns: Array
    strengths: Array

    @classmethod
    def free(cls, columns: Array) -> "Ridge":
        return cls(columns, np.zeros(len(columns)))

    def __call__(self, coefficients: Array) -> float:
        return float(self.strengths @ coefficients[self.columns] ** 2) / 2

    def restrict(self, coefficients: Array) -> Array:
        """With zeros where the penalty is infinite."""
        kept = np.zeros(len(coefficients))
        kept[self.columns] = coefficients[self.columns]
        return kept

    def minimum(self, coefficients: Array, score: Array, information: Information) -> Array:
        """Of the penalty plus the quadratic that has this score and information at these coefficients."""
        beta = coefficients.copy()
        gradient = score[self.columns] - self.strengths * coefficients[self.columns]
        beta[self.columns] += solve(information.among(self.columns) + np.diag(self.strengths), gradient)
        return beta

    def shrinkage(self, information: Information) -> Array:
        """(XᵀWX + S)⁻¹ XᵀWX. It has the traces of the hat matrix, and its diagonal shares them among the columns."""
        gram = information.among(self.columns)
        return solve(gram + np.diag(self.strengths), gram)


@datatype
class Lasso:
    """Σ strength × |β|. A column of strength 0 is always in."""

    strengths: Array

    def __call__(self, coefficients: Array) -> float:
        return float(self.strengths @ np.abs(coefficients))

    def minimum(self, coefficients: Array, score: Array, information: Information) -> Array:
        """By the active-set method of Osborne, Presnell and Turlach.

        With the signs held, the minimum solves a linear system. Move towards it until a coefficient reaches zero,
        which then leaves; once there, let in the column whose score most exceeds its strength. Unlike coordinate
        descent it is not slowed by collinear columns, and from a warm start it takes a step for each change of sign.
        """
        beta = coefficients.copy()
        score = score.copy()
        free = self.strengths == 0
        signs = np.sign(beta)
        settled = False
        for _ in range(10 * min(len(beta), information.matrix.rows) + 100):
            if settled:
                excess = np.where((signs != 0) | free, 0, np.abs(score) / np.where(free, 1, self.strengths))
                entering = int(np.argmax(excess >= excess.max() * (1 - 1e-9)))  # of equal columns, the first
                if excess[entering] <= 1 + 1e-6:
                    break
                signs[entering] = np.sign(score[entering])
            active = np.flatnonzero((signs != 0) | free)
            rows = information.rows(active)
            move = solve(rows[:, active], score[active] - (self.strengths * signs)[active])
            shrinking = (move * signs[active] < 0) & ~free[active]
            reach = np.where(shrinking, -beta[active] / np.where(shrinking, move, 1), np.inf)
            length = min(1.0, reach.min())
            settled = reach.min() > 1
            beta[active] += length * move
            score -= length * move @ rows
            if not settled:
                leaving = active[reach.argmin()]
                beta[leaving] = signs[leaving] = 0
        return beta
