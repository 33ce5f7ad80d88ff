"""Comparing runs. Only `figure` imports torch."""
