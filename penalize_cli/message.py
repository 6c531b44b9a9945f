"""Warnings and notes. Their codes are listed in docs/output.md."""

from typing import NamedTuple


class Message(NamedTuple):
    code: str
    message: str
