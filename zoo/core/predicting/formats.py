"""Depth as 16-bit PNG, as a point cloud and as a preview. Each file says what its unit is."""

import struct
import zlib
from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np

from zoo.core.camera import Camera

PNG_LIMIT = 65535
_PNG_HEADER = 33  # the signature and the IHDR chunk, which must come first
_VERTEX = np.dtype([("xyz", "<f4", 3), ("rgb", "u1", 3)])


def write_depth_png(file: Path, depth: np.ndarray, scale: float, unit: str) -> bool:
    """Stores `depth * scale`, with 0 for unknown. Returns whether any of it was too far for 16 bits."""
    stored = np.rint(depth * np.float32(scale))
    pixels = np.where(depth > 0, stored.clip(1, PNG_LIMIT), 0).astype(np.uint16)
    write_png(file, pixels, {"unit": unit, "depth_scale": f"{scale:.10g}"})
    return bool((stored > PNG_LIMIT).any())


def write_png(file: Path, pixels: np.ndarray, text: Mapping[str, str]) -> None:
    """Grey or RGB. OpenCV's encoder is several times as fast as Pillow's, but takes no text."""
    ordered = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    encoded = cv2.imencode(".png", ordered, [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_UP])[1].data
    with file.open("wb") as stream:
        stream.write(encoded[:_PNG_HEADER])
        for key, value in text.items():
            chunk = f"tEXt{key}\0{value}".encode("latin-1")
            stream.write(struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)))
        stream.write(encoded[_PNG_HEADER:])


def write_cloud(file: Path, depth: np.ndarray, picture: np.ndarray, camera: Camera, unit: str) -> None:
    """A binary PLY with a coloured point for each pixel, row by row, in the camera's own axes."""
    rays = _rays(camera.resized(*depth.shape[::-1]))
    vertices: np.ndarray = np.empty(depth.shape, _VERTEX)
    vertices["xyz"][..., :2], vertices["xyz"][..., 2] = rays * depth[..., None], depth
    vertices["rgb"] = picture
    known = np.isfinite(depth) & (depth > 0)
    vertices = vertices.ravel() if known.all() else vertices[known]
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"comment unit {unit}",
        "comment axes x right, y down, z forward",
        f"element vertex {len(vertices)}",
        *(f"property float {axis}" for axis in "xyz"),
        *(f"property uchar {colour}" for colour in ("red", "green", "blue")),
        "end_header\n",
    ]
    with file.open("wb") as stream:
        stream.write("\n".join(header).encode())
        stream.write(vertices.view(np.uint8).data)


def _rays(camera: Camera) -> np.ndarray:
    x = (np.arange(camera.width, dtype=np.float32) - camera.cx) / camera.fx
    y = (np.arange(camera.height, dtype=np.float32) - camera.cy) / camera.fy
    return np.stack(np.meshgrid(x, y), axis=-1)
