"""Reasons to distrust a selection."""

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.doubts import Doubt, warning
from penalize_cli.models.path import FEWEST_MODELS, ModelPath
from penalize_cli.selection.estimates import robust_slope
from penalize_cli.selection.frontier import Frontier

APART = 1.5  # two slopes, or two complexities, differ when one is this many times the other
STANDARD_ERRORS = 3  # chance passes this in about one list of 700


def scatter(shape: Array, contrast: Array) -> float:
    """The spread of the contrast's steps per √shape, the contrast being taken for a random walk.

    It is read from the change between successive slopes, which a bend hardly disturbs.
    """
    steps = np.diff(shape)
    changes = np.diff(np.diff(contrast) / steps) / np.sqrt(1 / steps[1:] + 1 / steps[:-1])
    unit = np.abs(changes).max() or 1.0
    return float(unit * np.sqrt(np.mean((changes / unit) ** 2)))


def _bends(frontier: Frontier) -> bool:
    """Whether the middle third of the list is steeper than the last, by more than chance."""
    thirds = frontier.part(1 / 3, 2 / 3), frontier.part(2 / 3)
    shapes = [frontier.shape[third] for third in thirds]
    if min(map(len, shapes)) < 4:
        return False
    middle, last = (-robust_slope(frontier.shape[third], frontier.contrast[third]) for third in thirds)
    both = slice(thirds[0].start, None)
    error = scatter(frontier.shape[both], frontier.contrast[both]) * np.sqrt(sum(1 / np.ptp(s) for s in shapes))
    return bool(middle > APART * last and middle - last > STANDARD_ERRORS * error)


def at_edge(path: ModelPath, frontier: Frontier, index: int) -> list[Doubt]:
    is_largest = path.complexity[index] >= frontier.complexity.max()
    return [warning("at-edge")] if is_largest and path.ending != "complete" else []


def too_short(path: ModelPath, frontier: Frontier, index: int, has_slope: bool) -> list[Doubt]:
    """The last third of a list should lie beyond the selected model and, if λ is its slope, on a line.

    The last models of an exhausted list are what the rows leave over. They gain less, which is no bend.
    """
    sizes = frontier.complexity
    is_late = sizes.max() > path.complexity[index] > sizes[0] + (sizes[-1] - sizes[0]) * 2 / 3
    if not has_slope:
        return [warning("at-edge")] if is_late and path.can_grow else at_edge(path, frontier, index)
    if len(frontier) >= FEWEST_MODELS and (is_late or (path.ending != "exhausted" and _bends(frontier))):
        return [warning("no-linear-tail"), *at_edge(path, frontier, index)]
    return at_edge(path, frontier, index)


def disagreement(path: ModelPath, index: int, rivals: dict[str, int]) -> list[Doubt]:
    """`rivals` holds the candidate that each estimate selects."""
    far = []
    for method, rival in rivals.items():
        low, high = sorted(path.complexity[[index, rival]])
        if high > APART * max(low, 1):
            far.append(f"{method} ({path.labels[rival]})")
    return [warning("estimates-disagree.models", choices=far)] if far and 2 * len(far) >= len(rivals) else []
