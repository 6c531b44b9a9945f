"""Selection on a file that is too long to hold: one pass for a sample, and one for statistics of every row."""
