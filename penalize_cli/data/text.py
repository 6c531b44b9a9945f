"""Small pieces of text that messages and files share."""

import difflib
import re
from collections.abc import Collection, Iterable


def listing(items: Iterable[object], most: int = 8) -> str:
    """The first few items, separated by commas."""
    words = [str(item) for item in items]
    rest = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggestion(name: str, known: Collection[str]) -> str:
    """Advice for a name that is not among the known ones: the nearest, else the choices."""
    folded = {choice.casefold(): choice for choice in known}
    nearest = difflib.get_close_matches(name.casefold(), folded, n=1)
    return f'did you mean "{folded[nearest[0]]}"?' if nearest else f"choose from {listing(known, 30)}"


def defused(text: str) -> str:
    """Text that a spreadsheet will not run as a formula, nor a terminal as an escape."""
    text = re.sub(r"(?!\r\n)[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda found: f"\\x{ord(found[0]):02x}", text)
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not re.fullmatch(r"[+-][\d.]+", text)
    return "'" + text if is_formula else text
