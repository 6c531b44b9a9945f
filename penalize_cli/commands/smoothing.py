"""The options that `pco` and `lepski` share, and the lists of numbers that commands take."""

import math
from collections.abc import Sequence
from typing import Annotated

from penalize_cli.commands.shared import Names, Number, Text, option
from penalize_cli.errors import InputError

DENSITIES = "Densities"
MOST_NUMBERS = 5000

Kernel = Annotated[str, option("--kernel", "K", "gaussian, epanechnikov or biweight.", DENSITIES)]
Weights = Annotated[Text, option("--weights", "COL", "Importance weights.", DENSITIES)]
Counts = Annotated[Text, option("--counts", "COL", "How many rows each stands for.", DENSITIES)]
Lower = Annotated[Names, option("--lower", "A", "No value can be below this; one for each --x.", DENSITIES)]
Upper = Annotated[Names, option("--upper", "B", "No value can be above this.", DENSITIES)]
Grid = Annotated[Names, option("--grid", "H", "Your own bandwidths: 0.1,0.2,0.5 or FIRST:LAST:COUNT.")]
Constant = Annotated[Number, option("--lambda", "A", "The constant of the final penalty.")]


def numbers(name: str, given: Sequence[str] | None, geometric: bool = False) -> tuple[float, ...]:
    """Numbers between commas, where FIRST:LAST:COUNT stands for an even or a geometric series."""
    found: list[float] = []
    for item in (part for text in given or () for part in text.split(",")):
        try:
            if ":" not in item:
                found.append(float(item))
                continue
            first, last, count = map(float, item.split(":"))
            if not (2 <= count <= MOST_NUMBERS and count.is_integer()):
                raise ValueError
            shares = [k / (count - 1) for k in range(int(count))]
            found += [first * math.pow(last / first, s) if geometric else first + (last - first) * s for s in shares]
        except (ValueError, ArithmeticError):
            raise InputError(
                f'{name} "{item}" is neither a number nor FIRST:LAST:COUNT with a count from 2 to {MOST_NUMBERS:,}'
            ) from None
    return tuple(found)
