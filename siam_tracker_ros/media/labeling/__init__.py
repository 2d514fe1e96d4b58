"""Labeling of a recording with the help of the tracker."""
