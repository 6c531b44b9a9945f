"""The effect of a predictor as a line of text, as a panel and as rows of a file."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from penalize_cli.data.arrays import evenly
from penalize_cli.data.columns import MISSING_LEVEL, Column
from penalize_cli.regression.explain.effects import Effect
from penalize_cli.report.console import number, shortened
from penalize_cli.report.content import Chart, Series

HEIGHTS = "▁▂▃▄▅▆▇"
SKETCHED = 12  # letters
MOST_LEVELS = 20  # in a panel: the lowest and the highest
MOST_CLASSES = 6
RUG = 300


def sketch(effect: Effect, classes: Sequence[str], least_range: float) -> tuple[str, str]:
    """The shape and the range of an effect; among several classes, on the one that it moves most."""
    knots, values, ends, _ = effect
    k = np.ptp(values, axis=0).argmax()
    heights = values[:, k]
    known = np.isfinite(knots.values)
    if knots.kind == "text" or known.sum() <= 2:
        levels = [shortened(level, 13) for level in _names(knots.take(np.argsort(heights)))]
        shape = f"{levels[0]} < {'… < ' if len(levels) > 2 else ''}{levels[-1]}"
    else:
        heights = np.interp(np.linspace(ends[0], ends[1], 10 * SKETCHED), knots.values[known], heights[known])
        line = heights.reshape(SKETCHED, -1).mean(axis=1)
        shares = (line - (line.max() + line.min()) / 2) / max(np.ptp(line), least_range, 1e-300) + 0.5
        low, high = (number(end, 3) for end in ends.tolist())
        if knots.is_date:
            low, high = (text[:10] for text in knots.holding(ends).as_text())
        shape = f"{low:>6} {''.join(HEIGHTS[round(6 * share)] for share in shares)} {high}"
    return shape, number(np.ptp(heights), 3) + (f" {shortened(classes[k], 10)}" if values.shape[1] > 1 else "")


def panel(effect: Effect, column: Column, unit: str, classes: Sequence[str]) -> Chart:
    """A band over a rug of `column`, or an interval for each level."""
    knots, values, _, margins = effect
    ends = np.array([values - margins, values + margins])
    shown = np.sort(np.argsort(-np.ptp(values, axis=0))[:MOST_CLASSES])
    labels = classes if values.shape[1] > 1 else [""]
    known = np.isfinite(knots.values)
    if knots.kind == "text" or known.sum() <= 2:
        order = np.argsort(-values[:, shown[0]])
        order = np.delete(order, slice(MOST_LEVELS // 2, -MOST_LEVELS // 2))
        apart = np.linspace(-0.4, 0.4, len(shown) + 2)[1:-1]
        series = [
            Series("intervals", values[order, k], np.arange(len(order)) + shift, labels[k], ends[:, order, k])
            for k, shift in zip(shown, apart, strict=True)
        ]
        return Chart(knots.name, unit, "", series, categories=_names(knots.take(order)))
    x = knots.take(known).as_axis()
    rug = column.holding(np.sort(column.values)[evenly(len(column.values), RUG)]).as_axis()
    assert x is not None
    assert rug is not None
    series = [Series("band", x, values[known, k], labels[k], ends[:, known, k]) for k in shown]
    blank = "" if known.all() or len(shown) > 1 else f" (when blank: {values[-1, 0]:+.3g})"
    return Chart(knots.name + blank, knots.name, unit, [*series, Series("rug", rug, np.zeros(len(rug)))])


def _names(knots: Column) -> list[str]:
    """With no exponent, since a cell such as -1e-05 is taken for a formula."""
    texts = knots.as_text()
    if knots.kind == "number":
        texts = [text and np.format_float_positional(float(text), trim="-") for text in texts]
    return [text or MISSING_LEVEL for text in texts]


def effect_columns(effects: Mapping[str, Effect], classes: Sequence[str]) -> list[Column]:
    def rows() -> Iterator[tuple]:
        for name, (knots, values, _, margins) in effects.items():
            assert margins is not None
            for k, level in enumerate(classes if values.shape[1] > 1 else [""]):
                for at, value, margin in zip(_names(knots), values[:, k], margins[:, k], strict=True):
                    yield name, at, level, value, value - margin, value + margin

    variable, value, level, *numbers = list(zip(*rows(), strict=True)) or [()] * 6
    texts = {"variable": variable, "value": value} | ({"class": level} if any(level) else {})
    columns = [Column.of_text(name, cells) for name, cells in texts.items()]
    return columns + [Column(*pair) for pair in zip(("effect", "lower", "upper"), map(np.array, numbers), strict=True)]
