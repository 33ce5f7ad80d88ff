"""`zoo bench`: a recipe's training step as zoo runs it, beside plain PyTorch."""
