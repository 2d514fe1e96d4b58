"""Re-detecting a lost target without accepting another object."""
