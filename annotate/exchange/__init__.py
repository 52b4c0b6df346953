"""Importing and exporting snippets, ratings and whole studies."""
