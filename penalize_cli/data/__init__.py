"""Rows, their columns, and what every layer says with: options, doubts, errors and progress."""
