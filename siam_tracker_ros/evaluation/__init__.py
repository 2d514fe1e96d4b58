"""Scoring: benchmark layouts, protocols, metrics and reports."""
