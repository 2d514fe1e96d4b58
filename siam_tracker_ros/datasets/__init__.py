"""Readers of labeled sequences and images, shared by training and evaluation."""
