"""zoo: a plugin-based method zoo for domain-adaptive monocular depth estimation.

Names are imported on first use, so that `import zoo` and `zoo --help` do not pay for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from zoo.adapting.api import adapt as adapt
    from zoo.api import check as check
    from zoo.api import evaluate as evaluate
    from zoo.api import resume as resume
    from zoo.api import run as run
    from zoo.benchmarking.api import bench as bench
    from zoo.caching import cache as cache
    from zoo.catalogue import list_datasets as list_datasets
    from zoo.catalogue import list_plugins as list_plugins
    from zoo.catalogue import list_recipes as list_recipes
    from zoo.catalogue import list_sweeps as list_sweeps
    from zoo.catalogue import show as show
    from zoo.core import geometry as geometry
    from zoo.core.batch import Batch as Batch
    from zoo.core.camera import Camera as Camera
    from zoo.core.data.dataset import Clip as Clip
    from zoo.core.data.dataset import DataContext as DataContext
    from zoo.core.data.dataset import Dataset as Dataset
    from zoo.core.data.dataset import Found as Found
    from zoo.core.errors import MissingData as MissingData
    from zoo.core.errors import RecipeError as RecipeError
    from zoo.core.errors import ZooError as ZooError
    from zoo.core.hooks import hookimpl as hookimpl
    from zoo.core.interfaces import Depths as Depths
    from zoo.core.interfaces import Features as Features
    from zoo.core.interfaces import Progress as Progress
    from zoo.core.interfaces import Setup as Setup
    from zoo.core.registry import Registry as Registry
    from zoo.core.scoring.protocol import Protocol as Protocol
    from zoo.core.scoring.scored import Scored as Scored
    from zoo.core.scoring.scored import Scores as Scores
    from zoo.predicting import export as export
    from zoo.predicting import load as load
    from zoo.predicting import predict as predict
    from zoo.scaffold import new as new
    from zoo.sweeping.api import sweep as sweep
    from zoo.tables.api import table as table

_EXPORTS = {
    "zoo.adapting.api": ["adapt"],
    "zoo.api": ["check", "evaluate", "resume", "run"],
    "zoo.benchmarking.api": ["bench"],
    "zoo.caching": ["cache"],
    "zoo.catalogue": ["list_datasets", "list_plugins", "list_recipes", "list_sweeps", "show"],
    "zoo.predicting": ["export", "load", "predict"],
    "zoo.scaffold": ["new"],
    "zoo.sweeping.api": ["sweep"],
    "zoo.tables.api": ["table"],
    "zoo.core.scoring.scored": ["Scored", "Scores"],
    "zoo.core.batch": ["Batch"],
    "zoo.core.camera": ["Camera"],
    "zoo.core.data.dataset": ["Clip", "DataContext", "Dataset", "Found"],
    "zoo.core.errors": ["MissingData", "RecipeError", "ZooError"],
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
