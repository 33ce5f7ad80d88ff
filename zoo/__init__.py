"""zoo: a plugin-based method zoo for domain-adaptive monocular depth estimation.

Names are imported on first use, so that `import zoo` and `zoo --help` do not pay for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from zoo.core import geometry as geometry
    from zoo.core.batch import Batch as Batch
    from zoo.core.camera import Camera as Camera
    from zoo.core.data.dataset import Clip as Clip
    from zoo.core.data.dataset import DataContext as DataContext
    from zoo.core.data.dataset import Dataset as Dataset
    from zoo.core.data.dataset import Found as Found
    from zoo.core.errors import MissingData as MissingData
    from zoo.core.errors import ZooError as ZooError
    from zoo.core.hooks import hookimpl as hookimpl
    from zoo.core.interfaces import Depths as Depths
    from zoo.core.interfaces import Features as Features
    from zoo.core.interfaces import Progress as Progress
    from zoo.core.interfaces import Setup as Setup
    from zoo.core.registry import Registry as Registry
    from zoo.core.scoring.protocol import Protocol as Protocol

_EXPORTS = {
    "zoo.core.batch": ["Batch"],
    "zoo.core.camera": ["Camera"],
    "zoo.core.data.dataset": ["Clip", "DataContext", "Dataset", "Found"],
    "zoo.core.errors": ["MissingData", "ZooError"],
    "zoo.core.hooks": ["hookimpl"],
    "zoo.core.interfaces": ["Depths", "Features", "Progress", "Setup"],
    "zoo.core.registry": ["Registry"],
    "zoo.core.scoring.protocol": ["Protocol"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}


def __getattr__(name: str) -> Any:
    if name == "geometry":
        value = import_module("zoo.core.geometry")
    elif name in _HOMES:
        value = getattr(import_module(_HOMES[name]), name)
    else:
        raise AttributeError(f"module 'zoo' has no attribute {name!r}")
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return sorted([*_HOMES, "geometry"])
