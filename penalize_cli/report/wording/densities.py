"""Doubts about densities, mixtures and bandwidths."""

SENTENCES: dict[str, str] = {}
