"""Following a visible target from one frame to the next."""
