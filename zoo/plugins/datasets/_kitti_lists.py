"""KITTI split lists, in the line formats of Monodepth2, T2Net, GASDA, BTS and SemiSupMDE."""

import re
from collections import defaultdict
from pathlib import Path

import zoo
from zoo.plugins.datasets._files import text_lines

DRIVE = r"\d{4}_\d\d_\d\d_drive_\d{4}_sync"
_PICTURE = re.compile(rf"(?P<drive>{DRIVE})/+image_0(?P<camera>[23])/+data/+(?P<frame>\d+)\.[A-Za-z]+")
_FIELDS = re.compile(rf"(?P<drive>{DRIVE})/?[\s,;]+(?P<frame>\d+)(?:[\s,;]+(?P<camera>[lLrR23]))?[\s,;]*$")
_CAMERAS = {"l": 2, "2": 2, "r": 3, "3": 3}
_EXAMPLE = "2011_09_26/2011_09_26_drive_0002_sync"


def read_list(file: Path, camera: int) -> dict[tuple[str, int], set[int]]:
    """The frames of each drive and camera. `camera` settles a line that names both cameras, or neither."""
    frames = defaultdict(set)
    for number, line in text_lines(file):
        plain = line.replace("\\", "/").replace('"', "")
        matches = list(_PICTURE.finditer(plain)) or list(_FIELDS.finditer(plain))
        if len({(match["drive"], int(match["frame"])) for match in matches}) != 1:
            raise zoo.ZooError(
                f"{file}:{number} does not name one KITTI frame: {line[:120]!r}. Write "
                f"`{_EXAMPLE} 69 l` or `{_EXAMPLE}/image_02/data/0000000069.png`."
            )
        named = {_CAMERAS[match["camera"].lower()] for match in matches if match["camera"]}
        chosen = named.pop() if len(named) == 1 else camera
        frames[matches[0]["drive"], chosen].add(int(matches[0]["frame"]))
    if not frames:
        raise zoo.ZooError(f"{file} lists no frames")
    return dict(frames)
