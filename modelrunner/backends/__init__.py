"""The kinds of model that can answer a dialog."""
