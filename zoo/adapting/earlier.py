"""`--from`: an earlier model's nets, under the names that the shipped pieces wire up."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from zoo.core.data.cache import cache_folder
from zoo.core.errors import ZooError
from zoo.core.registry import NET_KINDS, Registry
from zoo.core.scoring.predictor import FORMAT, KIND, MODEL_FILE
from zoo.core.tensor_file import read_state, write_state
from zoo.plugins.datasets._footage.reel import digest

ENCODER, DECODER = "encoder", "decoder"


@dataclass(frozen=True)
class Earlier:
    file: Path  # a model file: a run's checkpoints would bring nets that only its own method trained
    size: tuple[int, int]
    nets: dict[str, dict[str, Any]]

    def replacing(self, inherited: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        """The entries, with null for each inherited option that this model was built without."""
        return {
            name: entry | {key: None for key in inherited.get(name, ()) if key not in entry}
            for name, entry in self.nets.items()
        }


def read_earlier(model: Path, registry: Registry) -> Earlier:
    file = model / MODEL_FILE if model.is_dir() else model
    if not file.is_file():
        raise ZooError(
            f"there is no model at {file}. --from takes a finished run's folder or its {MODEL_FILE}."
        )
    state = read_state(file, KIND, FORMAT)
    decoder, _, output = state["predict"].partition(".")
    others = [name for name in state["nets"] if name != decoder]
    if len(others) != 1:
        raise ZooError(
            f"--from continues a model of one backbone and one decoder, and {file} has the nets "
            f"{', '.join(state['nets'])}. Name it as `init` in a recipe of your own."
        )
    names = {others[0]: ENCODER, decoder: DECODER}
    nets = {new: _rewired(state["nets"][old], names, registry) for old, new in names.items()}
    if any(old != new for old, new in names.items()):  # `init` matches nets by name
        renamed = {
            key: {names[old]: value for old, value in state[key].items()} for key in ("inputs", "weights")
        }
        file = (
            cache_folder().absolute() / "models" / f"{digest(str(file), file.stat().st_mtime_ns)}.safetensors"
        )
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ZooError(
                f"cannot write to {file.parent}: {error.strerror}. $ZOO_CACHE moves it."
            ) from error
        predict = f"{DECODER}.{output}".rstrip(".")
        write_state(file, KIND, FORMAT, state | renamed | {"nets": nets, "predict": predict})
    return Earlier(file, tuple(state["size"]), nets)


def _rewired(entry: Mapping[str, Any], names: Mapping[str, str], registry: Registry) -> dict[str, Any]:
    def renamed(path: Any) -> Any:
        if isinstance(path, list):
            return list(map(renamed, path))
        net, dot, rest = path.partition(".")
        return names.get(net, net) + dot + rest

    inputs = registry.find(entry["use"], *NET_KINDS).inputs
    return {key: renamed(value) if key in inputs else value for key, value in entry.items()}
