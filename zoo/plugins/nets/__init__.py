"""Nets that are neither encoders nor depth decoders."""
