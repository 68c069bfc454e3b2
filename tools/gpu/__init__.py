"""``make gpu``: `pack` makes its data, `pieces` has its work, and `__main__` runs them in turn."""
