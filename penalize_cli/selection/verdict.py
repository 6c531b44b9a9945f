"""Reasons to distrust a selection."""

from collections.abc import Sequence

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.doubts import Doubt, warning
from penalize_cli.models.path import FEWEST_MODELS, ModelPath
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


def bends(frontier: Frontier) -> bool:
    """Whether the middle third of the list is steeper than the last, by more than chance."""
    thirds = frontier.part(1 / 3, 2 / 3), frontier.part(2 / 3)
    shapes = [frontier.shape[third] for third in thirds]
    if min(map(len, shapes)) < 4:
        return False
    middle, last = (-robust_slope(frontier.shape[third], frontier.contrast[third]) for third in thirds)
    both = slice(thirds[0].start, None)
    error = _scatter(frontier.shape[both], frontier.contrast[both]) * np.sqrt(sum(1 / np.ptp(s) for s in shapes))
    return bool(middle > APART * last and middle - last > STANDARD_ERRORS * error)


def few_models(frontier: Frontier) -> list[Doubt]:
    return [warning("short-list.models", count=len(frontier))] if len(frontier) < FEWEST_MODELS else []


def no_linear_tail(path: ModelPath, frontier: Frontier, index: int) -> list[Doubt]:
    """Whether the large models lie on a line, beyond the selected one.

    The last models of an exhausted list are what the rows leave over. They gain less, which is no bend.
    """
    if len(frontier) < FEWEST_MODELS:
        return []
    is_bent = path.ending != "exhausted" and bends(frontier)
    return [warning("no-linear-tail")] if is_bent or _is_late(frontier, path.complexity[index]) else []


def near_edge(path: ModelPath, frontier: Frontier, index: int) -> list[Doubt]:
    """With no slope to bend, a list shows that it is too short by having its best model near its end."""
    return [warning("at-edge")] if path.can_grow and _is_late(frontier, path.complexity[index]) else []


def at_edge(path: ModelPath, frontier: Frontier, index: int) -> list[Doubt]:
    is_largest = path.complexity[index] >= frontier.complexity.max()
    return [warning("at-edge")] if is_largest and path.ending != "complete" else []


def _is_late(frontier: Frontier, selected: float) -> bool:
    return bool(frontier.complexity.max() > selected > np.quantile(frontier.complexity[[0, -1]], 2 / 3))


def disagreement(path: ModelPath, index: int, rivals: dict[str, int]) -> list[Doubt]:
    """`rivals` holds the candidate that each estimate selects."""
    far = []
    for method, rival in rivals.items():
        low, high = sorted(path.complexity[[index, rival]])
        if high > APART * max(low, 1):
            far.append(f"{method} ({path.labels[rival]})")
    return [warning("estimates-disagree.models", choices=far)] if far and 2 * len(far) >= len(rivals) else []


def spread_of_estimates(estimates: dict[str, tuple[float, int]]) -> list[Doubt]:
    """`estimates` holds each one's λ̂ and the candidate that it selects."""
    low, first = min(estimates.values())
    high, last = max(estimates.values())
    if high > SEVERALFOLD * low and first != last:
        return [warning("estimates-disagree.constants", ratio=high / low)]
    return []


def validation(
    frontier: Frontier, constant: float, labels: Sequence[str], shape: Array, contrast: Array
) -> list[Doubt]:
    """Test the fitted line against larger models. Returns a warning if they leave it."""
    tail_shape = frontier.shape[frontier.tail]
    tail_contrast = frontier.contrast[frontier.tail]
    reach = shape - tail_shape[-1]
    slopes = (tail_contrast[-1] - contrast) / reach
    scatter = _scatter(tail_shape, tail_contrast) if len(tail_shape) > 2 else 0.0
    apart = (slopes * APART < constant) | (slopes > APART * constant)
    off = apart & (np.abs(slopes - constant) > STANDARD_ERRORS * scatter / np.sqrt(reach))
    if 2 * off.sum() < len(off):
        return []
    return [warning("validation-failed", models=np.array(labels)[off], slope=np.median(slopes[off]), fitted=constant)]
