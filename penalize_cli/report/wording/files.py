"""Doubts about files and their columns."""

SENTENCES: dict[str, str] = {}
