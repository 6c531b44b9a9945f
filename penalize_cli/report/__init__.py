"""Selections ▶ text, JSON, CSV and figures. The only package that knows rich and matplotlib."""
