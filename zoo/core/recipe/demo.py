"""What `--demo` does to size, batch and length. A recipe's own `demo:` block has the last word."""

import math
from dataclasses import dataclass
from typing import Any

from zoo.core.recipe.files import as_tree, merge
from zoo.core.yaml_file import Tree


@dataclass(frozen=True)
class Budget:
    pixels: int
    batch: int
    steps: int  # for all stages together


def for_device(kind: str) -> Budget:
    return Budget(48 * 160, batch=4, steps=300) if kind == "cpu" else Budget(96 * 320, batch=12, steps=1500)


def shrink(tree: Tree, budget: Budget) -> Tree:
    """Values of the wrong type are left for the checker to report."""
    stages = _entries(tree, "stages")
    steps = {"schedule": {"steps": budget.steps // max(len(stages), 1)}}
    changes: dict[str, Any] = _batches(tree, budget)
    if stages:
        changes["stages"] = {name: _batches(stage, budget) | steps for name, stage in stages.items()}
    elif isinstance(tree.get("schedule"), Tree):
        changes |= steps
    match tree.get("data"):
        case {"size": [int(height), int(width)]} if min(height, width) > 0 and height * width > budget.pixels:
            scale = math.sqrt(budget.pixels / (height * width))
            changes["data"] = {"size": [16 * max(2, round(side * scale / 16)) for side in (height, width)]}
    tree = merge(tree, as_tree(changes, tree.start))
    if not isinstance(tree.get("demo"), Tree):
        return tree
    owners = {
        *_entries(tree, "nets"),
        *(name for part in (tree, *stages.values()) for name in _entries(part, "losses")),
    }
    return merge(tree, _applicable(tree["demo"], tree, owners))


def _applicable(block: Tree, tree: Tree, owners: set[str]) -> Tree:
    """A child recipe may have deleted an entry that the block tunes, or given it another plugin."""
    kept = Tree(block.start)
    for key, value in block.items():
        if not isinstance(value, Tree):
            kept.put(key, value, block.where(key))
            if "use" in tree and tree.where("use").file != block.where(key).file:
                kept.leftovers.add(key)
        elif isinstance(tree.get(key), Tree):
            kept.put(key, _applicable(value, tree[key], owners), block.where(key))
        elif key == "groups":
            kept.put(key, as_tree({name: v for name, v in value.items() if name in owners}), block.where(key))
    return kept


def _batches(tree: Tree, budget: Budget) -> dict[str, Any]:
    """Batches shrink in proportion and stay even, as losses may pair one half with the other."""
    sizes = {n: s["batch"] for n, s in _entries(tree, "streams").items() if isinstance(s.get("batch"), int)}
    if max(sizes.values(), default=0) <= budget.batch:
        return {}
    scale = budget.batch / max(sizes.values())
    shrunk = {name: min(size, 2 * max(1, round(size * scale / 2))) for name, size in sizes.items()}
    return {"streams": {name: {"batch": size} for name, size in shrunk.items()}}


def _entries(tree: Tree, key: str) -> dict[str, Tree]:
    section = tree.get(key)
    return {n: e for n, e in section.items() if isinstance(e, Tree)} if isinstance(section, Tree) else {}
