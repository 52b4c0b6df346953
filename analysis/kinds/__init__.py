"""The analysis of questions that are not scales."""
