"""A family's list under the user's own shapes, and under dependent noise."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from penalize_cli.models.path import Calibration, Mallows, ModelPath, Shapes, Slope, VFold
from penalize_cli.noise.model import Noise
from penalize_cli.terms.shapes import Shape


def reshaped(path: ModelPath, texts: Sequence[str]) -> ModelPath:
    if not texts:
        return path
    own = path.shapes
    variables = {**own.variables, "D": path.complexity} | ({"n": path.n} if path.n else {})
    first, *second = (
        np.broadcast_to(Shape.parse(t).evaluate(variables), len(own.minimal)).astype(float) for t in texts
    )
    # What the family knows about its own constant carries over to a multiple of its shape, and no further.
    with np.errstate(all="ignore"):
        ratio = (first[-1] - first[0]) / (own.minimal[-1] - own.minimal[0])
        alike = ratio > 0 and np.allclose(np.diff(first), ratio * np.diff(own.minimal), rtol=1e-9, atol=0)
    final = first + ratio * (own.final - own.minimal) if alike and not second else first
    shapes = Shapes(" and ".join(texts), first, final, second[0] if second else None, own.variables)
    return replace(path, shapes=shapes, calibration=_rescaled(path.calibration, 1 / ratio if alike else None))


def _rescaled(calibration: Calibration, scale: float | None) -> Calibration:
    """For a λ that is `scale` times as large. With no scale, only the slope can tell it."""
    if isinstance(calibration, Slope):
        residual = scale and calibration.residual and scale * calibration.residual
        return replace(calibration, residual=residual, least=(scale or 0) * calibration.least)
    if isinstance(calibration, Mallows) and scale:
        return Mallows(scale * calibration.residual)
    return Slope()


def under_dependence(path: ModelPath, noise: Noise) -> ModelPath:
    """Large models then gain by the noise's spectrum, and small ones must pay for its long-run variance.

    A negative correlation leaves the final penalty alone: a rough fit would take in more noise than it paid for.
    """
    if noise.inflation == 1 or path.n is None or isinstance(path.calibration, VFold):
        return path
    freedom = np.maximum(path.shapes.minimal if path.shapes.is_trace else path.complexity, 1e-9)
    effective = noise.effective(freedom, path.n)
    shapes = replace(path.shapes, minimal=path.shapes.minimal * effective / freedom, inflation=max(noise.inflation, 1))
    spare = path.n - effective[-1]
    scale = (path.n - freedom[-1]) / spare if spare >= 1 else None
    return replace(path, shapes=shapes, calibration=_rescaled(path.calibration, scale))
