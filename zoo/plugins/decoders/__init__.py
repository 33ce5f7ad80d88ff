"""Depth decoders."""
