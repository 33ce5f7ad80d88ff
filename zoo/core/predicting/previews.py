"""Colour previews with a scale bar, and the video that shows them beside the footage."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from functools import lru_cache
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange
from PIL import Image, ImageDraw, ImageFont

from zoo.core.colours import DEPTH_PALETTE, VALUE_PALETTE, colour_depth, colour_values
from zoo.core.data.pictures import Size

Limits = tuple[float, float]
Show = Callable[[av.VideoFrame], None]

PANEL_LIMITS = (1080, 960)  # two such panels make a video that any browser and phone plays
NARROWEST_PANEL = 320  # wide enough for a legible scale bar
USUAL_RATE = 25
_BT709, _BT601 = 1, 6  # FFmpeg's codes. OpenCV converts with the matrix of BT.601


def depth_preview(depth: np.ndarray, limits: Limits, metric: bool) -> np.ndarray:
    near, far = limits
    labels = [f"{_rounded(value)} m" for value in (near, math.sqrt(near * far), far)]
    colours = colour_depth(depth, limits)
    return _with_bar(colours, DEPTH_PALETTE, 1, labels if metric else ["near", "relative", "far"])


def uncertainty_preview(uncertainty: np.ndarray) -> np.ndarray:
    colours = colour_values(uncertainty, 0, 1)
    return _with_bar(colours, VALUE_PALETTE, 0, ["0", "uncertainty", "1"])


def _rounded(value: float) -> str:
    return f"{value:.0f}" if value >= 10 else f"{value:.2g}"


def _with_bar(colours: np.ndarray, palette: str, start: int, labels: Sequence[str]) -> np.ndarray:
    """In the lower left corner, so that the preview keeps its picture's size. A thumbnail has no room."""
    bar = _bar(max(10, round(math.sqrt(colours[..., 0].size) / 45)), palette, start, tuple(labels))
    height, width, _ = bar.shape
    if 2 * height <= colours.shape[0] and width <= colours.shape[1]:
        colours[-height:, :width] = bar
    return colours


@lru_cache(maxsize=4)
def _bar(em: int, palette: str, start: int, labels: tuple[str, ...]) -> np.ndarray:
    """The palette from its `start` end, with a label at each end and in the middle. `em` is the text size."""
    margin, length, thickness = em // 2, 13 * em, 2 * em // 3
    bar = Image.new("RGB", (length + 2 * margin, thickness + em + 5 * margin // 2), "white")
    ramp = np.linspace(start, 1 - start, length)[None].repeat(thickness, axis=0)
    bar.paste(Image.fromarray(colour_values(ramp, 0, 1, palette)), (margin, margin))
    draw, font, below = ImageDraw.Draw(bar), ImageFont.load_default(em), margin + thickness
    for x, anchor, label in zip((0, length // 2, length - 1), ("la", "ma", "ra"), labels, strict=True):
        draw.line([(margin + x, below), (margin + x, below + margin // 2)], "black", max(1, em // 16))
        draw.text((margin + x, below + margin // 2), label, "black", font, anchor)
    return np.asarray(bar)


def panel_size(size: Size) -> Size:
    """The size at which a video's frames are shown. H.264 in 4:2:0 needs even sides."""
    scale = min(max(1, NARROWEST_PANEL / size[1]), PANEL_LIMITS[0] / size[0], PANEL_LIMITS[1] / size[1])
    return max(2, round(size[0] * scale / 2) * 2), max(2, round(size[1] * scale / 2) * 2)


def side_by_side(panels: Sequence[np.ndarray]) -> av.VideoFrame:
    planes: np.ndarray = cv2.cvtColor(np.hstack(panels), cv2.COLOR_RGB2YUV_I420)
    return av.VideoFrame.from_ndarray(planes, "yuv420p")


@contextmanager
def video_writer(file: Path, rate: float | None, comment: str) -> Iterator[Show]:
    """H.264 with its index first, which a browser plays as it loads. The file appears once it is whole."""
    partial = file.with_name(f".{file.name}.part")
    per_second = Fraction(rate or USUAL_RATE).limit_denominator(1001)
    try:
        with av.open(str(partial.absolute()), "w", "mp4", options={"movflags": "+faststart"}) as container:
            container.metadata["comment"] = comment
            stream = container.add_stream("libx264", per_second, {"crf": "22", "preset": "ultrafast"})
            codec, count = stream.codec_context, 0
            codec.pix_fmt, codec.color_range = "yuv420p", ColorRange.MPEG
            codec.colorspace, codec.color_primaries, codec.color_trc = _BT601, _BT709, _BT709
            codec.thread_type = "FRAME"  # so that adding a frame does not wait for its encoding

            def add(frame: av.VideoFrame) -> None:
                nonlocal count
                if not count:
                    codec.width, codec.height = frame.width, frame.height
                frame.pts, frame.time_base, count = count, 1 / per_second, count + 1
                container.mux(stream.encode(frame))

            yield add
            if count:
                container.mux(stream.encode())
        if count:
            partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)
