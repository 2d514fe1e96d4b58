"""One reader for each format of training set. `annotations.py` selects among them."""
