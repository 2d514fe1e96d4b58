"""The tracking algorithm. `tracker.py` has the steps of one frame."""
