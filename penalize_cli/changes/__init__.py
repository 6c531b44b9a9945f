"""`changes`: the kind of a series and its changes, by penalized likelihood, and a gate on them."""
