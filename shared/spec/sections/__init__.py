"""Turns the keys that were read into the parts of a spec, and checks them against each other."""
