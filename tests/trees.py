"""Small trees in each data set's native layout. `write_<name>(root)` returns the folder that it made."""

from fractions import Fraction

import av
import h5py
import numpy as np
import scipy.io
from PIL import Image

STREET, AERIAL, ROOM = (38, 124), (54, 96), (48, 64)
KITTI_TRAIN, KITTI_TEST = "2011_09_26_drive_0005_sync", "2011_09_26_drive_0048_sync"
LIDAR_BEHIND = 0.25  # metres from the camera back to the LiDAR


def picture(frame, size, seed=0):
    """A smooth random texture that slides left by a pixel a frame."""
    height, width = size
    coarse = np.random.default_rng(seed).integers(0, 256, (height // 4, width, 3), dtype=np.uint8)
    wide = np.asarray(Image.fromarray(coarse).resize((4 * width, height), Image.Resampling.BICUBIC))
    return np.ascontiguousarray(np.roll(wide, -frame, axis=1)[:, :width])


def slope(size, near, far):
    """Metres, from `far` in the top row to `near` in the bottom one."""
    return np.repeat(np.linspace(far, near, size[0], dtype=np.float32)[:, None], size[1], axis=1)


def save(path, content, **options):
    """Text, bytes or a picture."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        Image.fromarray(content).save(path, **options)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def stored(metres, scale):
    return np.round(metres * scale).astype(np.uint16)


def write_video(path, pictures, rotation=0, times=None):
    """`times` are in twentieths of a second; `rotation` is in degrees anticlockwise."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream(
            "libx264", rate=20, options={"crf": "12", "preset": "veryfast", "g": "25"}
        )
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        if rotation:
            stream.set_display_rotation(rotation)
        for time, pixels in zip(times or range(len(pictures)), pictures, strict=True):
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            frame.pts, frame.time_base = time, Fraction(1, 20)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_folder(path, frames=16, size=STREET, depth=True, poses=True):
    height, width = size
    centre = f"cx: {(width - 1) / 2}\ncy: {(height - 1) / 2}"
    save(
        path / "camera.yaml",
        f"width: {width}\nheight: {height}\nfx: 72\nfy: 72\n{centre}\ndepth_scale: 256\n",
    )
    for frame in range(frames):
        save(path / f"images/{frame:06d}.png", picture(frame, size))
        if depth:
            save(path / f"depth/{frame:06d}.png", stored(slope(size, 4, 40), 256))
    if poses:
        save(path / "poses.txt", "".join(f"1 0 0 {frame / 10} 0 1 0 0 0 0 1 0\n" for frame in range(frames)))
    return path


def write_kitti(root):
    """Drive 0005 gives 28 training frames and one for validation, and drive 0048 gives 8 test frames."""
    date = root / "kitti/2011_09_26"
    lines = ["calib_time: 01-Jan-2012 12:00:00", "R_rect_00: 1 0 0 0 1 0 0 0 1"]
    for camera, shift in ((2, 0), (3, -36)):
        lines += [f"S_rect_0{camera}: 124 38", f"P_rect_0{camera}: 72 0 62 {shift} 0 72 19 0 0 0 1 0"]
    save(date / "calib_cam_to_cam.txt", "\n".join(lines))
    save(date / "calib_velo_to_cam.txt", f"R: 0 -1 0 0 0 -1 1 0 0\nT: 0 0 {-LIDAR_BEHIND}\n")
    save(date / "calib_imu_to_velo.txt", "R: 1 0 0 0 1 0 0 0 1\nT: 0 0 0\n")
    z = slope(STREET, 4, 40)
    rows, columns = np.indices(STREET) + 1  # the development kit counts pixels from 1
    scan = np.stack([z + LIDAR_BEHIND, (62 - columns) * z / 72, (19 - rows) * z / 72, 0 * z], axis=-1)
    for seed, (name, frames) in enumerate({KITTI_TRAIN: 29, KITTI_TEST: 8}.items()):
        annotated = root / "kitti_depth_annotated/train" / name / "proj_depth/groundtruth/image_02"
        for frame in range(frames):
            drive, stem = date / name, f"{frame:010d}"
            save(drive / f"image_02/data/{stem}.png", picture(frame, STREET, seed))
            save(drive / f"image_03/data/{stem}.png", picture(frame + 3, STREET, seed))
            save(drive / f"velodyne_points/data/{stem}.bin", scan[::2].astype("<f4").tobytes())
            save(drive / f"oxts/data/{stem}.txt", f"0 {np.degrees(frame / 6378137):.12f} 100" + " 0" * 27)
            if frame >= 5:
                save(annotated / f"{stem}.png", stored(z, 256))
    return date.parent


def _virtual_frames():
    depth = stored(slope(STREET, 4, 60), 100)
    depth[:4] = 65535
    for scene, variation, frames in ((1, "clone", 18), (1, "fog", 6), (18, "clone", 6)):
        for frame in range(frames):
            yield scene, variation, frame, picture(frame, STREET, 100 + scene), depth


def write_vkitti1(root):
    top = root / "vkitti1"
    for scene, variation, frame, image, depth in _virtual_frames():
        save(top / f"vkitti_1.3.1_rgb/{scene:04d}/{variation}/{frame:05d}.png", image)
        save(top / f"vkitti_1.3.1_depthgt/{scene:04d}/{variation}/{frame:05d}.png", depth)
    return top


def write_vkitti2(root):
    top = root / "vkitti2"
    for scene, variation, frame, image, depth in _virtual_frames():
        save(top / f"Scene{scene:02d}/{variation}/frames/rgb/Camera_0/rgb_{frame:05d}.jpg", image)
        save(top / f"Scene{scene:02d}/{variation}/frames/depth/Camera_0/depth_{frame:05d}.png", depth)
    return top


def write_uavid(root):
    """One video for each region and split."""
    top = root / "uavid"
    videos = {"train": {2: 30, 13: 30, 1: 8}, "test": {29: 8, 38: 8, 41: 8}}
    for part, lengths in videos.items():
        for number, frames in lengths.items():
            sequence = top / f"uavid_{part}/seq{number}"
            write_video(sequence / "images.mp4", [picture(frame, AERIAL, number) for frame in range(frames)])
            save(sequence / "Images/000000.png", picture(0, AERIAL, number))
    return top


def write_scenenet(root):
    """Rays are 1 to 5 m long, except in trajectory 2, where they are four times that."""
    top = root / "scenenet"
    for split, trajectory, length in (("train", 0, 1), ("train", 1, 1), ("train", 2, 4), ("val", 3, 1)):
        for frame in range(0, 200, 25):
            folder = top / f"{split}/0/{trajectory}"
            save(folder / f"photo/{frame}.jpg", picture(frame, ROOM, trajectory))
            save(folder / f"depth/{frame}.png", stored(length * slope(ROOM, 1, 5), 1000))
    return top


def write_nyu(root):
    """The labelled form: frames 0, 5, 10 and 15 are for testing and the other 16 for training."""
    top = root / "nyu"
    top.mkdir(parents=True, exist_ok=True)
    filled = np.stack([slope(ROOM, 1, 5).T] * 20)
    with h5py.File(top / "nyu_depth_v2_labeled.mat", "w", userblock_size=512) as file:
        file["images"] = np.stack([picture(0, ROOM, frame).T for frame in range(20)])
        file["depths"], file["rawDepths"] = filled, np.where(filled > 4.5, 0, filled)
    numbers = np.arange(1, 21)[:, None]
    scipy.io.savemat(
        top / "splits.mat", {"trainNdxs": np.delete(numbers, np.s_[::5], 0), "testNdxs": numbers[::5]}
    )
    return top


def write_nyu_sync(root):
    top = root / "nyu_depth_v2"
    for scene, frames in (("sync/kitchen_0001a", 16), ("official_splits/test/bathroom", 4)):
        for frame in range(frames):
            save(top / scene / f"rgb_{frame:05d}.jpg", picture(frame, ROOM, frames))
            save(top / scene / f"sync_depth_{frame:05d}.png", stored(slope(ROOM, 1, 5), 1000))
    return top


def write_nyu_h5(root):
    top = root / "nyudepthv2"
    for scene, frames in (("train/kitchen_0001a", 16), ("val/official", 4)):
        (top / scene).mkdir(parents=True)
        for frame in range(frames):
            with h5py.File(top / scene / f"{frame + 1:05d}.h5", "w") as file:
                file["rgb"], file["depth"] = (
                    picture(frame, ROOM, frames).transpose(2, 0, 1),
                    slope(ROOM, 1, 5),
                )
    return top
