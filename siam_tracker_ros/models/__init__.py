"""The networks, in PyTorch. They hold no per-target state."""
