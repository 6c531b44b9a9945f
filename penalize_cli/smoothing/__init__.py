"""Regression parts that the families and the bandwidth selectors share."""
