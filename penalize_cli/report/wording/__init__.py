"""The sentence for each doubt.

A template names options by their keywords in backticks, for the front door to respell. Beside Python's own formats,
`{rows:list}` lists the first few items (`{rows:list5}`, five), and `{rows:#row}` counts them with a noun.
`{rows:?these|this}` takes the first text for several items or a true value.
"""

from collections.abc import Callable, Sized
from string import Formatter
from typing import Any

from penalize_cli.data.doubts import Doubt
from penalize_cli.data.text import listing, plural
from penalize_cli.report.wording import auto, changes, densities, files, noise, oracle, slope, tables

Spelling = Callable[[str], str]

AREAS = (files, slope, noise, tables, auto, densities, changes, oracle)
SENTENCES = {name: sentence for area in AREAS for name, sentence in area.SENTENCES.items()}


class _Formatter(Formatter):
    def __init__(self, spell: Spelling) -> None:
        self.spell = spell

    def format_field(self, value: Any, spec: str) -> str:
        if spec == "option":
            return self.spell(f"`{value}`")
        if spec.startswith("?"):
            return spec[1:].split("|")[not (len(value) > 1 if isinstance(value, Sized) else value)]
        if spec.startswith("list"):
            return listing(value, int(spec[4:] or 8))
        if spec.startswith("#"):
            return plural(len(value) if isinstance(value, Sized) else value, spec[1:])
        if spec.endswith("g") and 1 <= abs(value) < 1e6:  # 250, where Python would write 2.5e+02
            return f"{float(format(value, spec)):.15g}"
        return format(value, spec)


def sentence(doubt: Doubt, spell: Spelling = str) -> str:
    return _Formatter(spell).format(spell(SENTENCES[doubt.name]), **{"grow": True, **doubt.values})
