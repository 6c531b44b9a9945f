"""The methods, each a short recipe: Data ▶ Selection."""
