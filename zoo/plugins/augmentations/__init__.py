"""Batched augmentations that run on the device."""
