"""A family's list under the user's own shapes, and under dependent noise."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from penalize_cli.models.path import ModelPath, Shapes
from penalize_cli.noise.model import Noise
from penalize_cli.terms.shapes import Shape


def reshaped(path: ModelPath, texts: Sequence[str]) -> ModelPath:
    if not texts:
        return path
    own, traits = path.shapes, path.traits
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
    return replace(path, shapes=shapes).knowing(
        residual=traits.residual / ratio if alike and traits.residual else None,
        least_constant=traits.least_constant / ratio if alike and not second else 0.0,
        has_tail=traits.has_tail or not alike,
        smoother=False,
    )


def under_dependence(path: ModelPath, noise: Noise) -> ModelPath:
    """Large models then gain by the noise's spectrum, and small ones must pay for its long-run variance.

    A negative correlation leaves the final penalty alone: a rough fit would take in more noise than it paid for.
    """
    if noise.inflation == 1 or path.n is None:
        return path
    freedom = np.maximum(path.shapes.minimal if path.traits.smoother else path.complexity, 1e-9)
    effective, residual = noise.effective(freedom, path.n), path.traits.residual
    shapes = replace(path.shapes, minimal=path.shapes.minimal * effective / freedom)
    spare = path.n - effective[-1]
    return replace(path, shapes=shapes).knowing(
        residual=residual * (path.n - freedom[-1]) / spare if residual and spare >= 1 else None,
        inflation=max(noise.inflation, 1),
    )
