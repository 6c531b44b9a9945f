"""Doubts about series."""

SENTENCES: dict[str, str] = {}
