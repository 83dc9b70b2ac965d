"""From the master file to one spec per node. `reader.py` has the order of the work, and `model.py` what is stored."""
