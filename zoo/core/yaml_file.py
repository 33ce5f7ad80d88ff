"""YAML as people mean it, with the line of every key.

PyYAML follows YAML 1.1, which reads `1e-4` as text, `2011_09_26` as 20110926, `0010` as 8 and `off` as
false, and lets a repeated key win silently. Here only plain decimals, `true`, `false` and `null` are
special; everything else stays text until an option's annotation says what it is.
"""

import re
from pathlib import Path
from typing import Any

import yaml

from zoo.core.errors import Problem, RecipeError, Where, ZooError

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000  # counted after aliases are expanded
MAX_NESTING = 32

_SPECIAL = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9]*)",
    "float": r"[-+]?(([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+|\.inf)",
    "merge": r"<<",
}
_INVISIBLE = {
    "\t": "indent with spaces, not tabs",
    "\N{NO-BREAK SPACE}": "replace the no-break space near here with a plain one",
    "```": "remove the Markdown fence",
}
_RESOLVERS = [(f"tag:yaml.org,2002:{tag}", re.compile(f"({text})$")) for tag, text in _SPECIAL.items()]


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers = {None: _RESOLVERS}  # noqa: RUF012


class _Dumper(yaml.SafeDumper):
    """Quotes whatever text either this reader or a YAML 1.1 one would take for something else."""

    yaml_implicit_resolvers = yaml.SafeDumper.yaml_implicit_resolvers | {None: _RESOLVERS}

    def ignore_aliases(self, data: Any) -> bool:
        return True


class Tree(dict[str, Any]):
    """A mapping that remembers where it and each of its keys were written."""

    def __init__(self, start: Where) -> None:
        super().__init__()
        self.start = start
        self.places: dict[str, Where] = {}
        self.leftovers: set[str] = set()  # keys inherited from a different `use`
        self.whole = False  # replaces what it is merged over, as a named data file does

    def where(self, key: str) -> Where:
        return self.places.get(key, self.start)

    def put(self, key: str, value: Any, where: Where) -> None:
        self[key], self.places[key] = value, where
        self.leftovers.discard(key)


def read_limited(file: Path) -> bytes:
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise ZooError(f"cannot read {file}: {error.strerror}") from error
    if len(content) > MAX_BYTES:
        raise ZooError(f"{file} is larger than the limit of {MAX_BYTES:,} bytes")
    return content


def read_yaml(file: Path) -> Tree:
    tree = parse_yaml(read_limited(file), file)
    if not isinstance(tree, Tree):
        raise RecipeError([Problem(Where(file, 1), "", "expected lines of the form `key: value`")])
    return tree


def parse_yaml(text: str | bytes, file: Path | None = None) -> Any:
    try:
        loader = _Loader(text)
        node = loader.get_single_node()
        return None if node is None else _Converter(loader, file).convert(node, 0)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        message = ", ".join(filter(None, [error.context, error.problem]))
        raw = text.encode() if isinstance(text, str) else text
        nearby = b"\n".join(raw.splitlines()[max(0, line - 2) : line])
        hint = next((f" ({advice})" for sign, advice in _INVISIBLE.items() if sign.encode() in nearby), "")
        raise RecipeError([Problem(Where(file, line), "", f"invalid YAML: {message}{hint}")]) from error
    except yaml.reader.ReaderError as error:
        message = f"not UTF-8 text ({error.reason} at byte {error.position}). Save it as UTF-8."
        raise RecipeError([Problem(Where(file, 1), "", message)]) from error
    except RecursionError as error:
        raise RecipeError(
            [Problem(Where(file, 1), "", f"nested deeper than {MAX_NESTING} levels")]
        ) from error


def dump_yaml(value: Any) -> str:
    return yaml.dump(
        value, Dumper=_Dumper, sort_keys=False, default_flow_style=None, width=120, allow_unicode=True
    )


class _Converter:
    def __init__(self, loader: _Loader, file: Path | None) -> None:
        self.loader, self.file, self.values, self.characters = loader, file, 0, 0

    def convert(self, node: yaml.Node, nesting: int) -> Any:
        self._count(node)
        if nesting > MAX_NESTING:
            raise self._error(node, f"nested deeper than {MAX_NESTING} levels")
        if isinstance(node, yaml.MappingNode):
            return self._tree(node, nesting)
        if isinstance(node, yaml.SequenceNode):
            return [self.convert(item, nesting + 1) for item in node.value]
        try:
            return self.loader.construct_object(node)
        except (ValueError, KeyError, AttributeError) as error:
            raise self._error(node, f"cannot read {node.value[:40]!r} as {node.tag}") from error

    def _count(self, node: yaml.Node) -> None:
        self.values += 1
        self.characters += len(node.value) if isinstance(node, yaml.ScalarNode) else 0
        if self.values > MAX_VALUES or self.characters > MAX_BYTES:
            limits = f"{MAX_VALUES:,} values or {MAX_BYTES:,} characters"
            raise self._error(node, f"more than {limits} once aliases are expanded")

    def _tree(self, node: yaml.MappingNode, nesting: int) -> Tree:
        tree, anchors = Tree(self._where(node)), []
        for key, value_node in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(key, "a key must be a plain name")
            self.characters += len(key.value)
            value = self.convert(value_node, nesting + 1)
            if key.value == "<<":
                anchors += value if isinstance(value, list) else [value]
            elif value is None and not value_node.value:  # it would delete the key, which few intend
                raise self._error(key, f'"{key.value}" has no value. Give it one, or write null.')
            elif key.value in tree:
                raise self._error(
                    key, f'"{key.value}" is repeated (first on line {tree.where(key.value).line})'
                )
            else:
                tree.put(key.value, value, self._where(key))
        for anchor in anchors:
            if not isinstance(anchor, Tree):
                raise self._error(node, "`<<` takes a mapping")
            for name in [name for name in anchor if name not in tree]:
                tree.put(name, anchor[name], anchor.where(name))
        return tree

    def _where(self, node: yaml.Node) -> Where:
        return Where(self.file, node.start_mark.line + 1)

    def _error(self, node: yaml.Node, message: str) -> RecipeError:
        return RecipeError([Problem(self._where(node), "", message)])
