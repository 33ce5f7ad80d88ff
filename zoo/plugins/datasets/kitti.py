"""KITTI raw (Geiger, Lenz, Stiller and Urtasun, 2013) and its annotated depth (Uhrig et al., 2017)."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

import zoo
from zoo.plugins.datasets._clips import Labels, PictureClip, count_labelled, count_samples, read_metres
from zoo.plugins.datasets._eigen_splits import eigen_split
from zoo.plugins.datasets._files import PICTURE, Download, Numbered, descend, names, subfolders
from zoo.plugins.datasets._kitti_lists import DRIVE, read_list
from zoo.plugins.datasets._kitti_rig import CAMERAS, IMU, LIDAR, Rig
from zoo.plugins.datasets._stand_ins import scenes_for

RAW = Download(
    "KITTI raw",
    folder="kitti",
    pattern=r"(kitti|raw)([-_ ]?(raw|data|dataset))*|\d{4}_\d\d_\d\d_(drive_.*|calib)",
    get="unpack the synced+rectified drives and calibration from https://www.cvlibs.net/datasets/kitti/raw_data.php",
)
ANNOTATED = Download(
    "KITTI annotated depth",
    folder="kitti_depth_annotated",
    pattern=r".*annotated.*|kitti[-_ ]?depth",
    get="unpack data_depth_annotated.zip from https://www.cvlibs.net/datasets/kitti/eval_depth_all.php",
)
_DATE = r"\d{4}_\d\d_\d\d"
_DEFINITIONS = {
    "camera_z": "projected LiDAR, camera z",
    "lidar_forward": "projected LiDAR, the LiDAR's forward coordinate",
    "annotated": "KITTI's annotated maps, camera z",
}


class Kitti(zoo.Dataset):
    """KITTI raw: street videos with LiDAR, in the splits of Eigen et al.

    path: the folder that holds the date folders; by default `kitti` below the data root.
    split: eigen_train (22,600 frames), eigen_val (888) or eigen_test (697).
    list: a file with a frame on each line, which replaces `split`.
    side: the colour camera, unless a line of `list` names just one.
    labels: lidar projects each scan; annotated reads the denser maps of the depth benchmark.
    distance: camera_z, or lidar_forward as in Monodepth2's and T2Net's scores. They differ by 0.3 m.
    annotated_path: the annotated maps, if they are not in or beside `path` or the data root.
    """

    protocol = "kitti_eigen_80m"

    def __init__(
        self,
        path: Path | None = None,
        split: Literal["eigen_train", "eigen_val", "eigen_test"] = "eigen_train",
        list: Path | None = None,
        side: Literal["left", "right"] = "left",
        labels: Literal["lidar", "annotated"] = "lidar",
        distance: Literal["camera_z", "lidar_forward"] = "camera_z",
        annotated_path: Path | None = None,
    ) -> None:
        if labels == "annotated" and distance == "lidar_forward":
            raise zoo.ZooError("annotated depth is camera z: `distance: lidar_forward` needs `labels: lidar`")
        self.path, self.split, self.list_file, self.annotated_path = path, split, list, annotated_path
        self.camera = 2 if side == "left" else 3
        self.definition = "annotated" if labels == "annotated" else distance

    def find(self, context: zoo.DataContext) -> zoo.Found:
        homes = RAW.locate(self.path, context.root, _date_folders)
        dates = [date for home in homes for date in _date_folders(home)]
        drives = {drive.name: drive for date in dates for drive in subfolders(date, DRIVE)}
        annotated = self._annotated_drives(dates, context) if self.definition == "annotated" else {}
        wanted, clips = self._wanted(), []
        for (name, camera), frames in sorted(wanted.items()):
            if name in drives:
                clip = self._clip(drives[name], camera, _calibration(dates, name), annotated.get(name))
                clip.samples = sorted(frames.intersection(clip.frames))
                clips += [clip] if clip.samples else []
        title = self.list_file.name if self.list_file else self.split
        if not clips:
            needed, camera = min(wanted)
            why = (
                f"{len(drives)} drives are there, but no picture of {title}, such as {needed}/image_0{camera}"
            )
            raise RAW.missing(homes, why)
        return zoo.Found(clips, [*self._notes(clips, title, sum(map(len, wanted.values())))])

    def stand_in(self, held_out: bool) -> Mapping[str, Any]:
        return scenes_for("kitti", held_out)

    def _wanted(self) -> dict[tuple[str, int], set[int]]:
        if self.list_file:
            return read_list(self.list_file, self.camera)
        return {(drive, self.camera): frames for drive, frames in eigen_split(self.split).items()}

    def _clip(self, drive: Path, camera: int, files: dict[str, Path], annotated: Path | None) -> PictureClip:
        rig = Rig(files, camera) if CAMERAS in files else None
        labels = poses = None
        if annotated:
            maps = Numbered(annotated / f"proj_depth/groundtruth/image_0{camera}", r"(\d+)\.png")
            labels = Labels(maps, partial(read_metres, scale=256))
        elif self.definition != "annotated" and rig and LIDAR in files:
            scans = Numbered(drive / "velodyne_points/data", r"(\d+)\.bin")
            project = partial(rig.project, lidar_forward=self.definition == "lidar_forward")
            labels = Labels(scans, project, depends_on=[files[CAMERAS], files[LIDAR]])
        if rig and LIDAR in files and IMU in files:
            poses = partial(rig.pose, Numbered(drive / "oxts/data", r"(\d+)\.txt"))
        return PictureClip(
            base=drive.parent.parent,
            pictures=Numbered(drive / f"image_0{camera}/data", rf"(\d+){PICTURE}"),
            camera=rig.camera if rig else None,
            labels=labels,
            poses=poses,
        )

    def _annotated_drives(self, dates: Sequence[Path], context: zoo.DataContext) -> dict[str, Path]:
        if self.annotated_path:
            tops = [self.annotated_path]
        else:
            homes = [date.parent for date in dates]
            near = dict.fromkeys(filter(None, [context.root, *homes, *(home.parent for home in homes)]))
            tops = [*dates, *(top for folder in near for top in subfolders(folder, ANNOTATED.pattern))]
            tops += [part for folder in near for part in subfolders(folder, "train|val")]
        drives = {
            drive.name: drive
            for top in tops
            for part in descend(top, partial(subfolders, pattern=DRIVE))
            for drive in subfolders(part, DRIVE)
            if (drive / "proj_depth").is_dir()
        }
        if not drives:
            raise ANNOTATED.missing([self.annotated_path or dates[0].parent.parent / ANNOTATED.folder])
        return drives

    def _notes(self, clips: Sequence[PictureClip], title: str, total: int) -> Iterator[str]:
        found, labelled = count_samples(clips), count_labelled(clips)
        yield f"{found:,} of the {total:,} frames of {title}, {labelled:,} with depth"
        yield f"depth: {_DEFINITIONS[self.definition]}"
        if blind := sum(clip.camera is None for clip in clips):
            yield f"{blind} drives have no intrinsics or LiDAR depth, as their date has no {CAMERAS}"
        if self.definition != "annotated" and (bare := sum(bool(c.camera and not c.labels) for c in clips)):
            yield f"{bare} drives have no LiDAR depth, as their date has no {LIDAR}"


def _date_folders(folder: Path) -> list[Path]:
    return [folder] if re.fullmatch(_DATE, folder.name) and folder.is_dir() else subfolders(folder, _DATE)


def _calibration(dates: Sequence[Path], drive: str) -> dict[str, Path]:
    """A date's files may lie apart from its drives, when each archive was unpacked into its own folder."""
    folders = [date for date in dates if drive.startswith(date.name)]
    return {name: date / name for date in folders for name in names(date) if name in (CAMERAS, LIDAR, IMU)}


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.dataset(Kitti)
