"""Bases, kernels, shapes and the coding of levels."""
