"""Sources of candidates: a file for each kind of family, and their names in `catalogue`."""
