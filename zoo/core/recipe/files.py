"""Reading recipe files: `extends`, data files and `key=value` overrides, merged into one tree."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from zoo.core.errors import Problem, RecipeError, Where, ZooError, unknown, user_path
from zoo.core.yaml_file import Tree, parse_yaml, read_yaml

_PACKAGE = Path(__file__).resolve().parents[2]
# A wheel carries the recipes inside the package; a checkout keeps them beside it.
SHIPPED = _PACKAGE / "recipes" if (_PACKAGE / "recipes").is_dir() else _PACKAGE.parent / "recipes"
SHIPPED_DATA = SHIPPED / "data"
MAX_FILES = 64


def shipped_recipes() -> dict[str, Path]:
    """Those that run. The other folders hold pieces that only make sense in an `extends` list."""
    pieces = ("data", "parts", "adapt")
    return {name: file for name, file in _shipped(SHIPPED).items() if file.parent.name not in pieces}


def shipped_data() -> dict[str, Path]:
    return _shipped(SHIPPED_DATA)


def locate(name: str | Path, beside: Path | None = None, *, data: bool = False) -> Path:
    """The file meant by a path (from the folder of `beside`) or by the name of a shipped file."""
    path = (beside.parent if beside else Path()) / user_path(name)
    for file in (path, Path(f"{path}.yaml")):
        # A user's source_only.yaml may extend the shipped recipe of the same name.
        if file.is_file() and not (beside and file != path and file.samefile(beside)):
            return file
    shipped = shipped_data() if data else _shipped(SHIPPED)
    short = Path(name).as_posix().removeprefix("recipes/").removesuffix(".yaml")
    short = short.removeprefix("data/") if data else short
    if short in shipped:
        return shipped[short]
    kind = "shipped data file" if data else "shipped recipe"
    raise ZooError(f"there is no file {path}, and {unknown(kind, short, shipped)}")


def read_recipe(file: Path, *, data: bool = False) -> Tree:
    """A recipe, or a data file, merged over everything that it extends."""
    return _read(file, data, (), [])


def parse_overrides(overrides: Iterable[str]) -> list[Tree]:
    """Each `a.b=value` as the tree `{a: {b: value}}`."""
    trees = []
    for override in overrides:
        key, equals, text = override.partition("=")
        names = key.strip().split(".")
        if not equals or not all(names):
            raise ZooError(f'"{override}" is not an override. Write key=value, as in optimizer.lr=1e-4.')
        value = parse_yaml(text)
        for name in reversed(names):
            value = as_tree({name: value})
        trees.append(value)
    return trees


def as_tree(value: Any, where: Where = Where()) -> Any:  # noqa: B008 (frozen)
    """Plain mappings as trees that were all written in one place."""
    if isinstance(value, list):
        return [as_tree(item, where) for item in value]
    if not isinstance(value, dict) or isinstance(value, Tree):
        return value
    tree = Tree(where)
    for key, item in value.items():
        tree.put(key, as_tree(item, where), where)
    return tree


def extend(
    base: Tree, child: Tree, *, _chain: tuple[Path, ...] = (), _seen: list[Path] | None = None
) -> Tree:
    """Merge one recipe over another. Plugin files add up, and a named data file replaces all data."""
    child = merge(Tree(child.start), child)
    where = child.where("plugins")
    if files := _names(child, "plugins"):
        folder = where.file.parent if where.file else Path()
        paths = [str((folder / user_path(file)).resolve()) for file in files]
        child.put("plugins", list(dict.fromkeys([*(base.get("plugins") or []), *paths])), where)
    if isinstance(child.get("data"), str):
        file = _locate_at(child, "data", child["data"], data=True)
        child["data"] = _read(file, True, _chain, [] if _seen is None else _seen)
        child["data"].whole = True
    merged = merge(base, child)
    if isinstance(stages := merged.get("stages"), Tree) and stages:
        own = child.get("stages") or {}
        found = _overruled(child, list(stages.values()), list(own.values()) if isinstance(own, Tree) else [])
        advice = f"has no effect, as every stage sets it. Use stages.{next(reversed(stages))}."
        if problems := [Problem(where, path, advice + path) for path, where in found]:
            raise RecipeError(problems)
    return merged


def _overruled(top: Tree, stages: list[Any], restated: list[Any]) -> Iterator[tuple[str, Where]]:
    """A child's top-level values that every stage overrules, unless the child's own stages do so."""
    for key, value in top.items():
        inner, again = (
            [t[key] for t in trees if isinstance(t, Tree) and key in t] for trees in (stages, restated)
        )
        if len(inner) == len(stages):
            if isinstance(value, Tree):
                yield from ((f"{key}.{path}", where) for path, where in _overruled(value, inner, again))
            elif not again:
                yield key, top.where(key)


def merge(base: Tree, child: Tree) -> Tree:
    """Mappings merge, anything else replaces, and null deletes.

    A null with nothing to delete stays: it may be meant for a later merge, and is a mistake otherwise.
    """
    merged = Tree(base.start if base else child.start)
    merged.update(base)
    merged.places, merged.leftovers = dict(base.places), set(base.leftovers)
    if "use" in base and child.get("use", base["use"]) != base["use"]:
        merged.leftovers = set(base)
    if child.get("epochs") is not None and "steps" not in child:
        merged.pop("steps", None)  # steps outrank epochs, so inherited ones would silence the new length
    for key, value in child.items():
        if value is None and base.get(key) is not None:
            del merged[key]
        elif isinstance(value, Tree) and isinstance(base.get(key), Tree) and not value.whole:
            merged.put(key, merge(base[key], value), base.where(key))
        else:
            merged.put(key, value, child.where(key))
    merged.leftovers |= child.leftovers
    merged.whole = base.whole or child.whole
    return merged


def _read(file: Path, data: bool, chain: tuple[Path, ...], seen: list[Path]) -> Tree:
    if file.resolve() in chain:
        raise ZooError(f"`extends` goes in a circle: {' -> '.join(p.name for p in (*chain, file))}")
    seen.append(file)
    if len(seen) > MAX_FILES:
        raise ZooError(f"a recipe may draw on at most {MAX_FILES} files")
    chain = (*chain, file.resolve())
    tree, base = read_yaml(file), Tree(Where(file, 1))
    for name in _names(tree, "extends"):
        base = extend(base, _read(_locate_at(tree, "extends", name, data), data, chain, seen))
    tree.pop("extends", None)
    return extend(base, tree, _chain=chain, _seen=seen)


def _names(tree: Tree, key: str) -> list[str]:
    value = tree.get(key) or []
    names = value if isinstance(value, list) else [value]
    if not all(isinstance(name, str) for name in names):
        raise RecipeError([Problem(tree.where(key), key, "expected a name or path, or a list of them")])
    return names


def _locate_at(tree: Tree, key: str, name: str, data: bool) -> Path:
    try:
        return locate(name, tree.where(key).file, data=data)
    except ZooError as error:
        raise RecipeError([Problem(tree.where(key), key, str(error))]) from error


def _shipped(folder: Path) -> dict[str, Path]:
    files = sorted(folder.rglob("*.yaml"), key=lambda file: (len(file.parts), file))
    return {file.relative_to(folder).with_suffix("").as_posix(): file for file in files}
