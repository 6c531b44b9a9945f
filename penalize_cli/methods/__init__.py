"""The commands as recipes: each finds the subject that the columns call for."""
