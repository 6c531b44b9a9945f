"""The fit of a sum of terms, and the search for the terms."""
