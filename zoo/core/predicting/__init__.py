"""Using a trained model on files, and exporting it."""
