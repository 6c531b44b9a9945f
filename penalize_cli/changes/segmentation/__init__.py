"""Segmentations of a series: exact ones, and quick proposals."""
