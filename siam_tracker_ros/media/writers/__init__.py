"""Writers of tracking results."""
