"""Populations whose risk is known, the checks of Bartlett's theorems, and audits of the rules."""
