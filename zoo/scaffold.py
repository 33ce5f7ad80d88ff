"""`zoo new`: a working plugin with its recipe and its test, from the files in zoo/templates."""

import keyword
import re
import sys
from pathlib import Path

import jinja2

from zoo.core.discovery import Plugins
from zoo.core.errors import ZooError, unknown, user_path
from zoo.core.registry import KINDS, NET_KINDS

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("zoo"),
    keep_trailing_newline=True,
    trim_blocks=True,
    undefined=jinja2.StrictUndefined,
)


def new(kind: str, name: str, out: str | Path = ".", *, package: bool = False) -> dict[str, Path]:
    """Write the files in `out`, or with `package` in a project below it. Nothing is overwritten."""
    if kind not in KINDS:
        raise ZooError(unknown("kind of plugin", kind, KINDS))
    if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", name) or keyword.iskeyword(name):
        raise ZooError(f'"{name}" cannot name a plugin. Use lower-case words joined by _, such as my_{kind}.')
    rivals = NET_KINDS if kind in NET_KINDS else (kind,)
    if taken := [c for c in Plugins().registry if c.name == name and c.kind in rivals]:
        raise ZooError(
            f'{taken[0].origin} has a {taken[0].kind} named "{name}" already. Choose another name.'
        )
    if name in sys.stdlib_module_names or name in sys.modules or name in ("nn", "np", "registry", "pytest"):
        raise ZooError(
            f'"{name}" would hide a Python module or a name that the plugin needs. Choose another.'
        )
    folder = user_path(out) / name if package else user_path(out)
    files = {
        "plugin": folder / f"{name}.py",
        "recipe": folder / f"{name}.yaml",
        "test": folder / f"test_{name}.py",
    }
    files |= {"project": folder / "pyproject.toml"} if package else {}
    if existing := [str(file) for file in files.values() if file.exists()]:
        raise ZooError(f"{', '.join(existing)} would be overwritten. Choose another name or --out.")
    values = {"kind": kind, "name": name, "Name": name.title().replace("_", ""), "package": package}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for role, file in files.items():
            template = _TEMPLATES.get_template(f"{kind if role == 'plugin' else role}.jinja")
            file.write_text(template.render(values), encoding="utf-8")
    except OSError as error:
        raise ZooError(f"cannot write {error.filename}: {error.strerror}") from error
    return files
