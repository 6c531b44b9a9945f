"""Reasons to distrust a selection. The thresholds are explained in docs/slope.md."""

from collections.abc import Sequence

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.doubts import Doubt, warning
from penalize_cli.models.path import FEWEST_MODELS
from penalize_cli.selection.frontier import Frontier
from penalize_cli.selection.robust import robust_slope

APART = 1.5  # two slopes, or two complexities, differ when one is this many times the other
SEVERALFOLD = 3  # the final penalty allows for a λ̂ that is up to twice too small, and no more
STANDARD_ERRORS = 3  # chance passes this in about one list of 700


def _scatter(shape: Array, contrast: Array) -> float:
    """The spread of the contrast's steps per √shape, the contrast being taken for a random walk.

    It is read from the change between successive slopes, which a bend hardly disturbs.
    """
    steps = np.diff(shape)
    changes = np.diff(np.diff(contrast) / steps) / np.sqrt(1 / steps[1:] + 1 / steps[:-1])
    unit = np.abs(changes).max() or 1.0
    return float(unit * np.sqrt(np.mean((changes / unit) ** 2)))


def bend(frontier: Frontier) -> float | None:
    """How many times steeper the middle third of the list is than the last, if that is more than chance."""
    thirds = frontier.part(1 / 3, 2 / 3), frontier.part(2 / 3)
    shapes = [frontier.shape[third] for third in thirds]
    if min(map(len, shapes)) < 4:
        return None
    middle, last = (-robust_slope(frontier.shape[third], frontier.contrast[third]) for third in thirds)
    both = slice(thirds[0].start, None)
    error = _scatter(frontier.shape[both], frontier.contrast[both]) * np.sqrt(sum(1 / np.ptp(s) for s in shapes))
    if middle > APART * last and middle - last > STANDARD_ERRORS * error:
        return middle / last if last > 0 else np.inf
    return None


def tail_warnings(frontier: Frontier, selected: float, exhausted: bool) -> list[Doubt]:
    """Whether the large models lie on a line, beyond the selected complexity.

    The last models of an exhausted list are what the rows leave over. They gain less, which is no bend.
    """
    if len(frontier) < FEWEST_MODELS:
        return [warning("short-list.models", count=len(frontier))]
    if not exhausted and (ratio := bend(frontier)):
        return [warning("no-linear-tail.bend", ratio=ratio) if ratio < 100 else warning("no-linear-tail.flat")]
    in_last_third = frontier.complexity.max() > selected > np.quantile(frontier.complexity[[0, -1]], 2 / 3)
    return [warning("no-linear-tail.late")] if in_last_third else []


def disagreement(selected: float, choices: dict[str, tuple[str, float]]) -> list[Doubt]:
    """`choices` holds the label and the complexity that each estimate selects."""
    far = [
        f"{method} ({label})"
        for method, (label, complexity) in choices.items()
        if max(complexity, selected) > APART * max(min(complexity, selected), 1)
    ]
    return [warning("estimates-disagree.models", choices=far)] if far and 2 * len(far) >= len(choices) else []


def spread_of_estimates(estimates: dict[str, tuple[float, int]]) -> list[Doubt]:
    """`estimates` holds each one's λ̂ and the candidate that it selects."""
    (low, first), (high, last) = min(estimates.values()), max(estimates.values())
    return [warning("estimates-disagree.constants", ratio=high / low)] * (high > SEVERALFOLD * low and first != last)


def validation(
    frontier: Frontier, constant: float, labels: Sequence[str], shape: Array, contrast: Array
) -> list[Doubt]:
    """Test the fitted line against larger models. Returns a warning if they leave it."""
    tail_shape, tail_contrast = frontier.shape[frontier.tail], frontier.contrast[frontier.tail]
    reach = shape - tail_shape[-1]
    slopes = (tail_contrast[-1] - contrast) / reach
    scatter = _scatter(tail_shape, tail_contrast) if len(tail_shape) > 2 else 0.0
    apart = (slopes * APART < constant) | (slopes > APART * constant)
    off = apart & (np.abs(slopes - constant) > STANDARD_ERRORS * scatter / np.sqrt(reach))
    if 2 * off.sum() < len(off):
        return []
    return [warning("validation-failed", models=np.array(labels)[off], slope=np.median(slopes[off]), fitted=constant)]
