"""Reasons to distrust a selection. The thresholds are explained in docs/slope.md."""

from collections.abc import Sequence

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.doubts import Message
from penalize_cli.data.text import listing
from penalize_cli.selection.frontier import Frontier
from penalize_cli.selection.robust import robust_slope

APART = 1.5  # two slopes, or two complexities, differ when one is this many times the other
STANDARD_ERRORS = 3
FEWEST_MODELS = 10
ADD_MODELS = "Add larger models (a larger `max_dim`, or more rows in a table)."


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


def tail_warnings(frontier: Frontier, selected: float) -> list[Message]:
    """Whether the large models lie on a line, beyond the selected complexity."""
    if len(frontier) < FEWEST_MODELS:
        return [Message("short-list", f"With {len(frontier)} models no slope can be trusted. {ADD_MODELS}")]
    if ratio := bend(frontier):
        steeper = f"{ratio:.1f} times" if ratio < 100 else "far"
        fact = f"The contrast still bends: the middle third of the list is {steeper} steeper than the last."
    elif frontier.complexity.max() > selected > np.quantile(frontier.complexity[[0, -1]], 2 / 3):
        fact = "The selected model is among those from which the slope was read."
    else:
        return []
    return [Message("no-linear-tail", f"{fact} {ADD_MODELS}")]


def disagreement(selected: float, choices: dict[str, tuple[str, float]]) -> list[Message]:
    """`choices` holds the label and the complexity that each estimate selects."""
    far = [
        f"{method} ({label})"
        for method, (label, complexity) in choices.items()
        if max(complexity, selected) > APART * max(min(complexity, selected), 1)
    ]
    if not far or 2 * len(far) < len(choices):
        return []
    text = (
        f"Half of the estimates or more select a very different model: {listing(far)}. "
        "Look at the plot, and try a longer list or another `shape`."
    )
    return [Message("estimates-disagree", text)]


def validation(
    frontier: Frontier, constant: float, labels: Sequence[str], shape: Array, contrast: Array
) -> Message | None:
    """Test the fitted line against larger models. Returns a warning if they leave it."""
    tail_shape, tail_contrast = frontier.shape[frontier.tail], frontier.contrast[frontier.tail]
    reach = shape - tail_shape[-1]
    slopes = (tail_contrast[-1] - contrast) / reach
    scatter = _scatter(tail_shape, tail_contrast) if len(tail_shape) > 2 else 0.0
    apart = (slopes * APART < constant) | (slopes > APART * constant)
    off = apart & (np.abs(slopes - constant) > STANDARD_ERRORS * scatter / np.sqrt(reach))
    if 2 * off.sum() < len(off):
        return None
    text = (
        f"The validation models {listing(np.array(labels)[off])} leave the fitted line: the slope to them is "
        f"{np.median(slopes[off]):.3g}, not {constant:.3g}. Fit the models in between and add them to the list."
    )
    return Message("validation-failed", text)
