"""From a checked recipe to one module that computes a training step."""
