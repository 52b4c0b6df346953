"""The paper's experiments, from a recipe to Tables 1 to 6."""
