"""Fitted models as data, and the lists of them that families make."""
