"""The terminal: users' text made harmless, errors, and readers that leave."""

import codecs
import errno
import io
import os
import re
import sys
from typing import Any

_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_SIGNS = {"λ": "lambda", "≠": "!=", "²": "^2", "◀": "<"}  # whose usual transliteration would mislead
_SIGNS |= zip("▁▂▃▄▅▆▇", "_.-=+*#", strict=True)


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    """In ASCII, for a console that lacks a letter, as Windows-1252 lacks λ."""
    from anyascii import anyascii

    assert isinstance(error, UnicodeEncodeError)
    letter = error.object[error.start]
    return _SIGNS.get(letter) or anyascii(letter), error.start + 1


SPELT = "penalize-spelt"
codecs.register_error(SPELT, _spell_out)


def spelt(text: str) -> str:
    """The text as standard output will show it, so that it can be laid out."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text if text.isascii() else text.encode(encoding, SPELT).decode(encoding)


class Outlet(io.FileIO):
    """A standard stream whose reader may leave early, as `head` does. That changes no exit status."""

    unread = False

    def write(self, content: Any) -> int:
        try:
            return super().write(content)
        except OSError as error:
            is_known = self.unread  # a full disk is told once, and not again at exit
            self.unread = True
            if not is_known and error.errno not in (errno.EPIPE, errno.EINVAL):  # the second is how Windows says it
                raise
            return memoryview(content).nbytes


def guard_streams() -> None:
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None or not stream.isatty():
            raw = Outlet(os.devnull, "w") if stream is None else Outlet(stream.fileno(), "w", closefd=False)
            buffered = io.BufferedWriter(raw)
            guarded = io.TextIOWrapper(buffered, stream and stream.encoding, SPELT, line_buffering=name == "stderr")
            setattr(sys, name, guarded)
        else:
            stream.reconfigure(errors=SPELT)


def is_unread() -> bool:
    """Whether standard output has lost its reader."""
    return getattr(getattr(getattr(sys.stdout, "buffer", None), "raw", None), "unread", False)


def visible(text: str) -> str:
    """The text with its escapes and changes of direction spelt out."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def number(value: Any, digits: int = 4) -> str:
    if value is None:
        return "-"
    if not isinstance(value, float):
        return str(value)
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e9 else f"{value:.{digits}g}"


def complain(message: str) -> None:
    print(f"Error: {visible(message)}", file=sys.stderr)
