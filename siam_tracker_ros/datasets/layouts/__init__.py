"""One detect and load pair for each directory layout. `discovery.py` selects among them."""
