"""Data set readers and their protocols."""
