"""Doubts about searched curves and averages of families."""

SENTENCES: dict[str, str] = {}
