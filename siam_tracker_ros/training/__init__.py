"""Training: data sets, example making, losses and the loop."""
