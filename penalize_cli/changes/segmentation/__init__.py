"""Exact segmentations of a series, and the study of its noise."""
