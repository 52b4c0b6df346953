"""Studies that anyone with the public link can join."""
