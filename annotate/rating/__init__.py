"""Showing an annotator's pages and saving their answers."""
