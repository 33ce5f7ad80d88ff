"""Using a trained model: its file, prediction and evaluation."""
