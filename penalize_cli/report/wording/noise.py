"""Doubts about the noise of a regression."""

SENTENCES: dict[str, str] = {}
