"""The built-in scenes that replace each data set under `--demo`."""

from typing import Any

_HELD_OUT = {"split": "test", "clips": 24, "frames": 3}
_SCENES: dict[str, dict[str, Any]] = {
    "kitti": {"kind": "street", "look": "day", "clips": 150, "frames": 5},
    "vkitti": {"kind": "street", "look": "game", "clips": 60, "frames": 8},
    "uavid_china": {"kind": "aerial", "look": "overcast", "layout": "city", "clips": 40, "frames": 10},
    "uavid_germany": {"kind": "aerial", "look": "day", "layout": "suburb", "clips": 40, "frames": 10},
    "scenenet": {"kind": "rooms", "look": "game", "clips": 500, "frames": 1},
    "nyu": {"kind": "rooms", "look": "day", "clips": 80, "frames": 5},
    "folder": {"kind": "street", "look": "dusk", "clips": 60, "frames": 8},
}


def scenes_for(name: str, held_out: bool) -> dict[str, Any]:
    entry = {"use": "scenes", "layout": "mixed", "split": "train"} | _SCENES[name]
    return entry | _HELD_OUT if held_out else entry
