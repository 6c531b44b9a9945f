"""Lists of regression models: a file for each kind of family."""
