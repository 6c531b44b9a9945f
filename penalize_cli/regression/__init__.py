"""Regression: its recipe, its families, and the solvers that only it uses."""
