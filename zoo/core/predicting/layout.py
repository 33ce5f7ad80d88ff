"""What the files of a prediction are called: the input's name, and one of these endings."""

from pathlib import Path

DEPTH, PNG, CLOUD, UNCERTAINTY = ".npy", ".depth.png", ".ply", ".uncertainty.npy"
PREVIEW, VIDEO = ".preview.png", ".preview.mp4"
UNCERTAINTY_PREVIEW = f".uncertainty{PREVIEW}"
RECORD, VIDEO_RECORD = ".depth.json", ".video.json"


def is_output(file: Path) -> bool:
    """Whether a picture or video is itself a prediction."""
    return file.name.endswith((PREVIEW, VIDEO, PNG))
