"""What is installed: plugins, recipes and data sets. Light enough to cost little more than `import torch`."""

import inspect
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from zoo.core.component import Component
from zoo.core.discovery import Plugins
from zoo.core.errors import ZooError, unknown


def list_plugins(plugins: Iterable[str | Path] = ()) -> list[dict[str, str]]:
    """Every component with its kind and origin. A plugin that failed to load has the kind `broken`."""
    registry = Plugins(map(Path, plugins)).registry
    broken = [
        {"kind": "broken", "name": name, "summary": reason, "origin": origin}
        for (name, origin), reason in registry.broken.items()
    ]
    return [*map(_row, registry), *broken]


def list_datasets(plugins: Iterable[str | Path] = ()) -> list[dict[str, str]]:
    """The readers, the protocols, and the shipped data files that `data=NAME` takes."""
    from zoo.core.recipe.files import shipped_data

    rows = [row for row in list_plugins(plugins) if row["kind"] in ("dataset", "protocol")]
    return rows + [_file_row("data file", name, file) for name, file in shipped_data().items()]


def list_recipes() -> list[dict[str, str]]:
    from zoo.core.recipe.files import shipped_recipes

    return [_file_row("recipe", name, file) for name, file in shipped_recipes().items()]


def list_sweeps() -> list[dict[str, str]]:
    from zoo.sweeping.file import shipped_sweeps

    return [_file_row("sweep", name, file) for name, file in shipped_sweeps().items()]


def show(name: str, plugins: Iterable[str | Path] = ()) -> list[dict[str, Any]]:
    """Everything called `name`: a component's docstring, inputs and options, or a shipped file's text."""
    from zoo.core.recipe.files import shipped_data, shipped_recipes
    from zoo.sweeping.file import shipped_sweeps

    components = list(Plugins(map(Path, plugins)).registry)
    found = [_details(component) for component in components if component.name == name]
    known = [component.name for component in components]
    for kind, files in (
        ("recipe", shipped_recipes()),
        ("data file", shipped_data()),
        ("sweep", shipped_sweeps()),
    ):
        known += files
        if name in files:
            found.append(
                _file_row(kind, name, files[name]) | {"text": files[name].read_text(encoding="utf-8")}
            )
    if not found:
        raise ZooError(unknown("plugin or recipe", name, known))
    return found


def _row(component: Component) -> dict[str, str]:
    return {key: getattr(component, key) for key in ("kind", "name", "summary", "origin")}


def _details(component: Component) -> dict[str, Any]:
    inputs = {
        name: {
            "type": "Tensor or list of them" if wanted.takes_list else "Tensor",
            "required": wanted.required,
        }
        for name, wanted in component.inputs.items()
    }
    options = {
        name: {"type": _type_name(p.annotation), "required": p.default is p.empty}
        | ({} if p.default is p.empty else {"default": p.default})
        for name, p in component.options.items()
    }
    return _row(component) | {"doc": component.doc, "inputs": inputs, "options": options}


def _type_name(annotation: Any) -> str:
    if annotation is inspect.Parameter.empty:
        return "anything"
    return re.sub(r"\b(?:[a-z_]+\.)+(?=[A-Z])", "", inspect.formatannotation(annotation))


def _file_row(kind: str, name: str, file: Path) -> dict[str, str]:
    summary = file.read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")
    return {"kind": kind, "name": name, "summary": summary, "origin": str(file)}
