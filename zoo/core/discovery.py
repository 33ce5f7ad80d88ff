"""Finding plugins: entry points in the group `zoo`, and single files that a recipe names."""

import hashlib
import importlib
import importlib.metadata
import pkgutil
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from types import ModuleType

import pluggy

from zoo.core import hooks
from zoo.core.errors import ZooError, describe
from zoo.core.registry import Registry


class Plugins:
    """Every installed plugin, plus the given files. One that fails to load is recorded as broken."""

    def __init__(self, files: Iterable[Path] = ()) -> None:
        self.registry = Registry()
        self._manager = pluggy.PluginManager("zoo")
        self._manager.add_hookspecs(hooks)
        self.hook = self._manager.hook
        for entry in importlib.metadata.entry_points(group="zoo"):
            origin = f"{entry.dist.name} {entry.dist.version}" if entry.dist else entry.name
            self._load(entry.load, origin, entry.value)
        for file in files:
            self.add_file(file)

    def add_file(self, file: Path) -> None:
        """Execute a plugin file. Whoever names a file needs it, so a failure here is an error."""
        if not file.is_file() or file.suffix != ".py":
            raise ZooError(f"there is no Python file {file}")
        try:
            module = _import_file(file)
            if not any(hasattr(value, "zoo_impl") for value in vars(module).values()):
                raise ZooError("it has no hook. Add `@zoo.hookimpl def zoo_register(registry): ...`")
            self._register(module, str(file))
        except (Exception, SystemExit) as error:
            raise ZooError(f"the plugin {file} failed to load: {describe(error)}") from error

    def listen(self, listener: object) -> None:
        """Send run-time hooks to an object, such as a progress display."""
        self._manager.register(listener)

    def notice(self, message: str) -> None:
        self.hook.zoo_notice(message=message)

    def progress(self, task: str, done: int, total: int) -> None:
        self.hook.zoo_progress(task=task, done=done, total=total)

    def _load(self, load: Callable[[], object], origin: str, name: str) -> None:
        """Register a module; for a package, each of its public modules too."""
        try:
            plugin = load()
            self._register(plugin, origin)
        except (Exception, SystemExit) as error:
            self.registry.broken[name, origin] = describe(error)
            return
        for child in pkgutil.iter_modules(getattr(plugin, "__path__", [])):
            if not child.name.startswith("_"):
                path = f"{name}.{child.name}"
                self._load(partial(importlib.import_module, path), origin, path)

    def _register(self, plugin: object, origin: str) -> None:
        if self._manager.is_registered(plugin):
            return
        self._manager.register(plugin)
        self.registry.origin = origin
        for hook in self.hook.zoo_register.get_hookimpls():
            if hook.plugin is plugin:
                hook.function(self.registry)


def _import_file(file: Path) -> ModuleType:
    # The name follows the content, so that an edited file is run again and an unchanged one is not.
    source = file.read_bytes()
    name = "zoo_plugin_" + hashlib.sha256(bytes(file.resolve()) + source).hexdigest()[:16]
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))  # for the modules beside it
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(file)
        try:
            exec(compile(source, file, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
