"""Predicting on files as a stream: threads decode and write while the network works on batches."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import batched
from pathlib import Path

import av
import cv2
import numpy as np
import torch

from zoo.core.colours import depth_range
from zoo.core.data.camera_file import CAMERA_FILE
from zoo.core.data.lens import Lens
from zoo.core.data.pictures import Size, read_picture, resize_map
from zoo.core.data.video import Video
from zoo.core.discovery import Plugins
from zoo.core.errors import UnreadableFile, ZooError
from zoo.core.interfaces import Scorer
from zoo.core.predicting import formats, layout, previews
from zoo.core.predicting.destination import Destination, Outputs
from zoo.core.predicting.given import Cameras
from zoo.core.predicting.previews import Limits
from zoo.core.predicting.sources import Source
from zoo.core.predicting.stages import in_background, in_threads
from zoo.core.scoring.predictor import Predictor, restore
from zoo.core.scoring.scored import Scored

UNCERTAINTY_METRIC = "gradient_uncertainty"
BATCH_SIZES = {"cpu": 4, "cuda": 16}
THREADS = min(8, os.cpu_count() or 1)
# A clip's colours are fixed by one frame in 32, within these limits, as its depth is not kept.
FEWEST_SAMPLES, MOST_SAMPLES, FRAMES_A_SAMPLE = 3, 16, 32


@dataclass
class Predicted:
    written: list[Path] = field(default_factory=list)  # each frame's depth: its .npy, or else .png or .ply
    failed: list[str] = field(default_factory=list)  # a message for each file that could not be read
    videos: list[Path] = field(default_factory=list)  # the side-by-side videos
    frames: int = 0  # pictures and video frames that were predicted
    unit: str = ""  # "metres" or "relative"


@dataclass
class Frame:
    """Filled in as it passes along. Maps stay at the model's size until they are written."""

    source: Source
    number: int
    size: Size
    lens: Lens | None
    fitted: np.ndarray  # what the network sees
    shown: np.ndarray | None  # the picture at the size of a video's panel
    whole: np.ndarray | None  # the picture itself, kept only to colour a point cloud
    depth: np.ndarray = field(init=False)
    uncertainty: np.ndarray | None = None

    def depth_at(self, size: Size) -> np.ndarray:
        return restore(self.depth, size, self.lens)

    def uncertainty_at(self, size: Size) -> np.ndarray:
        assert self.uncertainty is not None
        return restore(self.uncertainty, size, self.lens, unseen=1).clip(0, 1)


class FilePredictor:
    def __init__(
        self,
        predictor: Predictor,
        plugins: Plugins,
        cameras: Cameras,
        outputs: Outputs,
        out: Path,
        batch: int | None = None,
    ) -> None:
        if batch is not None and batch < 1:
            raise ZooError(f"--batch must be at least 1, not {batch}")
        self.predictor, self.plugins, self.cameras, self.outputs = predictor, plugins, cameras, outputs
        self.batch = batch or BATCH_SIZES[predictor.device.type]
        self.destination = Destination(out, outputs, predictor.unit)
        self.scorer: Scorer | None = None
        if outputs.uncertainty:
            self.scorer = plugins.registry.find(UNCERTAINTY_METRIC, "metric").build({})
        self.result, self.total, self.saturated = Predicted(unit=predictor.unit), 0, False

    @torch.no_grad()
    def run(self, sources: Sequence[Source]) -> Predicted:
        """A user's mistake stops it before anything is written. An unreadable file is named, and left out."""
        self.total = sum(source.count for source in sources)
        self._check_cameras(sources)
        try:
            self.destination.check(sources)
            self._stream(self._pictures([source for source in sources if not source.video]))
            for source in sources:
                if source.video:
                    self._video(source, source.video)
        except OSError as error:
            place = error.filename or self.destination.folder
            raise ZooError(f"cannot write {place}: {error.strerror or error}") from error
        if self.saturated:
            farthest = formats.PNG_LIMIT / self.outputs.png_scale
            self.plugins.notice(
                f"Depth beyond {farthest:.4g} is stored as {formats.PNG_LIMIT} in the PNG files. "
                "A smaller --png-scale reaches farther."
            )
        return self.result

    def _check_cameras(self, sources: Sequence[Source]) -> None:
        fovs = set()
        for source in sources:
            if lens := self.cameras.of(source.size, source.file):
                fovs.add(round(lens.camera.fov))
            elif self.outputs.ply:
                raise ZooError(
                    f"a point cloud needs the camera that took {source.file}. Give --camera FILE or "
                    f"--fov DEGREES, or put a {CAMERA_FILE} beside it."
                )
        if fovs:
            self.plugins.notice(f"Horizontal field of view: {', '.join(map(str, sorted(fovs)))} degrees.")
        if self.cameras.given and not (self.predictor.follows_focal_length or self.outputs.ply):
            self.plugins.notice("This model does not rescale depth by the focal length.")

    def _pictures(self, sources: Iterable[Source]) -> Iterator[Frame]:
        def read(source: Source) -> Frame | UnreadableFile:
            try:
                return self._frame(source, (0, read_picture(source.file)))
            except UnreadableFile as error:
                return error

        with closing(in_threads(read, sources, threads=THREADS, ahead=self.batch + THREADS)) as frames:
            for frame in frames:
                if isinstance(frame, Frame):
                    yield frame
                else:
                    self.result.failed.append(str(frame))
                    self.total -= 1

    def _video(self, source: Source, video: Video) -> None:
        self.destination.record(source, self.cameras.of(source.size, source.file))
        if self.outputs.endings(source) != [layout.VIDEO]:
            (self.destination.folder / source.name).mkdir(exist_ok=True)
        decoded = in_background(self._decoded(source, video), ahead=2)
        frames = in_threads(partial(self._frame, source), decoded, threads=THREADS, ahead=self.batch)
        with closing(frames), ExitStack() as stack:
            if not self.outputs.preview:
                self._stream(frames)
                return
            file, before = self.destination.file(source.name, layout.VIDEO), self.result.frames
            limits = self.outputs.colour_range or self._clip_range(source, video)
            comment = ", ".join(f"{key}: {value}" for key, value in self._colour_key(limits).items())
            self._stream(
                frames, limits, stack.enter_context(previews.video_writer(file, video.rate, comment))
            )
            self.result.videos += [file] if self.result.frames > before else []

    def _decoded(self, source: Source, video: Video) -> Iterator[tuple[int, np.ndarray]]:
        """A damaged video gives the frames before the damage."""
        count = 0
        try:
            for count, picture in enumerate(video, 1):
                yield count - 1, picture
            if count < source.count:
                raise UnreadableFile(source.file, "it is cut short")
        except UnreadableFile as error:
            self.result.failed.append(f"{error} ({count} of its {source.count} frames were predicted)")

    def _clip_range(self, source: Source, video: Video) -> Limits:
        count = min(max(FEWEST_SAMPLES, source.count // FRAMES_A_SAMPLE), MOST_SAMPLES, source.count)
        numbers, frames = np.linspace(0, source.count - 1, count).astype(int).tolist(), []
        with suppress(UnreadableFile):  # the pass that follows names the damage
            for numbered in zip(numbers, video.read(numbers), strict=True):
                frames.append(self._frame(source, numbered))
        depths = [frame.depth for batch in batched(frames, self.batch) for frame in self._with_depth(batch)]
        return depth_range(np.array(depths))

    def _frame(self, source: Source, numbered: tuple[int, np.ndarray]) -> Frame:
        number, picture = numbered
        size, shown = (picture.shape[0], picture.shape[1]), None
        lens = self.cameras.of(size, source.file)
        if source.video and self.outputs.preview:
            shown = cv2.resize(picture, previews.panel_size(source.size)[::-1], interpolation=cv2.INTER_AREA)
        fitted = self.predictor.fit(picture, lens)
        return Frame(source, number, size, lens, fitted, shown, picture if self.outputs.ply else None)

    def _stream(
        self, frames: Iterable[Frame], limits: Limits | None = None, show: previews.Show | None = None
    ) -> None:
        batches = map(self._with_depth, batched(frames, self.batch))
        predicted = (self._with_uncertainty(frame) for batch in batches for frame in batch)
        write = partial(self._write, limits or self.outputs.colour_range)
        with closing(in_threads(write, predicted, threads=THREADS, ahead=self.batch)) as results:
            for files, shown in results:
                if show and shown:
                    show(shown)
                self.result.written += files[:1]
                self.result.frames += 1
                self.plugins.progress("Predicting", self.result.frames, max(self.total, self.result.frames))

    def _with_depth(self, frames: Sequence[Frame]) -> Sequence[Frame]:
        fitted = torch.from_numpy(np.stack([frame.fitted for frame in frames]))
        for frame, depth in zip(frames, self.predictor(fitted)[:, 0].cpu().numpy(), strict=True):
            frame.depth = depth * self.predictor.scale_for(frame.lens.camera if frame.lens else None)
        return frames

    def _with_uncertainty(self, frame: Frame) -> Frame:
        if self.scorer:
            depth, fitted = torch.from_numpy(frame.depth), torch.from_numpy(frame.fitted)
            scores = self.scorer(Scored(depth, frame=fitted, predictor=self.predictor))
            assert scores
            frame.uncertainty = next(iter(scores.maps.values())).cpu().numpy()
        return frame

    def _write(self, limits: Limits | None, frame: Frame) -> tuple[list[Path], av.VideoFrame | None]:
        """Returns the files that hold its depth, and what the video is to show."""
        source, unit = frame.source, self.predictor.unit
        name, limits = source.frame_name(frame.number), limits or depth_range(frame.depth)
        files = {ending: self.destination.file(name, ending) for ending in self.outputs.endings(source)}
        held = [files[ending] for ending in (layout.DEPTH, layout.PNG, layout.CLOUD) if ending in files]
        if not source.video:
            self.destination.record(source, frame.lens)
        depth = frame.depth_at(frame.size) if held else frame.depth
        if layout.DEPTH in files:
            np.save(files[layout.DEPTH], depth)
        if layout.PNG in files and formats.write_depth_png(
            files[layout.PNG], depth, self.outputs.png_scale, unit
        ):
            self.saturated = True
        if frame.whole is not None and frame.lens:  # from the undistorted view, whose rays are a pinhole's
            straight = resize_map(frame.depth, frame.size), frame.lens.undistort(frame.whole)
            formats.write_cloud(files[layout.CLOUD], *straight, frame.lens.camera, unit)
        if layout.UNCERTAINTY in files:
            np.save(files[layout.UNCERTAINTY], frame.uncertainty_at(frame.size))
        if frame.shown is not None:
            panels = self._previews(frame, (frame.shown.shape[0], frame.shown.shape[1]), limits)
            return held, previews.side_by_side([frame.shown, *panels])
        if layout.PREVIEW in files:
            coloured, *uncertainty = self._previews(frame, frame.size, limits)
            formats.write_png(files[layout.PREVIEW], coloured, self._colour_key(limits))
            if uncertainty:
                formats.write_png(files[layout.UNCERTAINTY_PREVIEW], uncertainty[0], {})
        return held, None

    def _previews(self, frame: Frame, size: Size, limits: Limits) -> Iterator[np.ndarray]:
        yield previews.depth_preview(frame.depth_at(size), limits, self.predictor.metric)
        if frame.uncertainty is not None:
            yield previews.uncertainty_preview(frame.uncertainty_at(size))

    def _colour_key(self, limits: Limits) -> dict[str, str]:
        return {"unit": self.predictor.unit, "near": f"{limits[0]:.4g}", "far": f"{limits[1]:.4g}"}
