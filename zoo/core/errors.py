"""Mistakes that a user can mend. The command line prints these without a traceback and exits with 2."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path


class ZooError(Exception):
    """A user's mistake, with a message that names its cause."""


class Interrupted(KeyboardInterrupt):
    """A signal has stopped a run, after its state was saved."""


class UnreadableFile(ZooError):
    """One file cannot be decoded. Callers that have many may name it and go on."""

    def __init__(self, path: Path | str, reason: object) -> None:
        super().__init__(f"cannot read {path}: {reason}")


class MissingData(ZooError):
    """A data set is not on this machine."""

    def __init__(self, name: str, sought: Sequence[Path], get: str) -> None:
        places = ", ".join(map(str, sought)) or "nowhere, as no data root is set"
        super().__init__(f"{name} was not found.\n    Sought in: {places}\n    To get it: {get}")


@dataclass(frozen=True)
class Where:
    """The place at which a value was written. Overrides have no file."""

    file: Path | None = None
    line: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.file else "command line:"


@dataclass(frozen=True)
class Problem:
    where: Where
    key: str
    message: str

    def __str__(self) -> str:
        return f"{self.where} {self.key}: {self.message}" if self.key else f"{self.where} {self.message}"


class RecipeError(ZooError):
    """Everything that is wrong with a recipe, at once."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = list(dict.fromkeys(problems))
        super().__init__("\n".join(map(str, self.problems)))


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` does not exist, and offer the nearest name or else all of them."""
    choices = sorted(known)
    if close := difflib.get_close_matches(name, choices, n=1):
        return f'no {what} "{name}". Did you mean "{close[0]}"?'
    return f'no {what} "{name}". ' + (f"Choose from: {', '.join(choices)}." if choices else "There are none.")


def user_path(path: str | Path) -> Path:
    """With `~` expanded."""
    try:
        return Path(path).expanduser()
    except RuntimeError as error:
        raise ZooError(
            f"{path} names a user who has no home here. Did you mean ~/{str(path)[1:]}?"
        ) from error


def describe(error: BaseException) -> str:
    """One line for an exception raised by someone else's code."""
    if isinstance(error, ZooError):
        return str(error)
    return f"{type(error).__name__}: {next(iter(str(error).strip().splitlines()), '')}"
