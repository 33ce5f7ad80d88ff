"""What a sweep leaves on disk. Tables read it too, so nothing here imports torch."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from zoo.core.errors import ZooError

FORMAT = 1
MANIFEST, FAILURE, LOCK = "sweep.json", "failure.txt", ".sweep.lock"
LOGS, PRETRAININGS = "_logs", "_pretraining"
WITHOUT_EFFECT = ("log_every", "log_gradients", "checkpoint_minutes")  # recipe keys that change no result


def read_json(file: Path) -> dict[str, Any]:
    try:
        content = json.loads(file.read_bytes())
    except (OSError, ValueError) as error:
        raise ZooError(f"cannot read {file}: {getattr(error, 'strerror', error)}") from error
    if not isinstance(content, dict):
        raise ZooError(f"cannot read {file}: it is not a JSON object")
    return content


def read_manifest(out: Path) -> dict[str, Any]:
    manifest = read_json(out / MANIFEST)
    if manifest.get("format") != FORMAT:
        raise ZooError(f"{out / MANIFEST} is not in format {FORMAT}, which this zoo reads")
    return manifest


def refuse_foreign(out: Path, sweep: str) -> None:
    """A sweep writes only to a new folder, or to its own."""
    if (out / MANIFEST).exists():
        if (owner := read_manifest(out)["sweep"]) != sweep:
            raise ZooError(f"{out} holds the sweep {owner}. Choose another --out.")
    elif out.exists() and (not out.is_dir() or any(path.name != LOCK for path in out.iterdir())):
        raise ZooError(f"{out} exists already and is not a sweep's folder. Choose another --out.")


def make(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ZooError(f"cannot make the folder {folder}: {error.strerror}") from error


@contextmanager
def holding(out: Path) -> Iterator[None]:
    make(out)
    lock = FileLock(out / LOCK, timeout=0)
    try:
        lock.acquire()
    except Timeout as error:
        raise ZooError(f"another `zoo sweep` is working in {out}") from error
    except OSError as error:
        raise ZooError(f"cannot write in {out}: {error.strerror}") from error
    try:
        yield
    finally:
        lock.release()


def write_manifest(out: Path, content: Mapping[str, Any]) -> None:
    partial = out / f".{MANIFEST}.part"
    partial.write_text(json.dumps({"format": FORMAT, **content}, indent=2) + "\n", encoding="utf-8")
    partial.replace(out / MANIFEST)


def record_failure(run: Path, message: str) -> None:
    run.mkdir(parents=True, exist_ok=True)
    (run / FAILURE).write_text(message + "\n", encoding="utf-8")


def failure(run: Path) -> str | None:
    file = run / FAILURE
    return file.read_text(encoding="utf-8", errors="replace").strip() if file.exists() else None


def state(run: Path) -> str:
    """finished, failed, unfinished (interrupted, or running now) or new."""
    if (run / "metrics.json").exists():
        return "finished"
    if (run / FAILURE).exists():
        return "failed"
    return "unfinished" if (run / "run.json").exists() else "new"


def differences(old: Any, new: Any, key: str = "") -> Iterator[str]:
    """The dotted keys at which two nested mappings differ."""
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for name in {**old, **new}:
            yield from differences(old.get(name), new.get(name), f"{key}.{name}".lstrip("."))
    elif old != new:
        yield key
