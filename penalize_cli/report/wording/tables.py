"""Doubts about predictors and responses."""

SENTENCES: dict[str, str] = {}
