"""The three ways to price a list's complexity. A family says which one suits its list; `selection/` applies it."""

from dataclasses import dataclass

from penalize_cli.data.arrays import Array


@dataclass(frozen=True)
class Slope:
    """Massart's: λ is the slope at which the contrast falls among the largest candidates, which fit only noise."""

    residual: float | None = None  # λ as the residuals of the largest candidate give it: one more estimate
    least: float = 0.0  # theory rules out a smaller λ
    local_optima: bool = False  # a fit may have stopped short of its optimum, and is then left out of the slope


@dataclass(frozen=True)
class Mallows:
    """Mallows's: the dispersion φ is known, or the residuals tell it better than a slope could, and λ is φ/n."""

    residual: float


@dataclass(frozen=True)
class VFold:
    """Arlot's (2008): a candidate pays what its loss on held-out rows exceeds that on the rows which it fitted.

    It needs no degrees of freedom. Both losses are means over the folds, with an entry for each candidate.
    """

    fitted: Array
    held_out: Array


Calibration = Slope | Mallows | VFold
