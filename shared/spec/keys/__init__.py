"""Declares each key that is read. `shapes.py` and `values.py` have the forms that a key can take."""
