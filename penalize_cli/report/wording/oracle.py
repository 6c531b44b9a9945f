"""Doubts about audits."""

SENTENCES: dict[str, str] = {}
