"""Nested state in one safetensors file: written atomically, versioned, and never pickled."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import safetensors
from safetensors.torch import save_file
from torch import Tensor

from zoo.core.errors import UnreadableFile, ZooError


def write_state(file: Path, kind: str, version: int, state: dict[str, Any]) -> None:
    """Tensors are stored under their dotted keys, and everything else as JSON in the header."""
    tensors: dict[str, Tensor] = {}
    header = {"kind": kind, "format": str(version), "state": json.dumps(_pack(state, "", tensors))}
    partial = file.with_name(f".{file.name}.part")
    try:
        save_file(tensors, partial, header)
        partial.chmod(file.parent.stat().st_mode & 0o666)  # safetensors makes files private
        with partial.open("rb+") as stream:
            os.fsync(stream.fileno())
        partial.replace(file)
    except (OSError, safetensors.SafetensorError) as error:
        raise ZooError(f"cannot write {file}: {error}") from error
    finally:
        partial.unlink(missing_ok=True)


def read_state(file: Path, kind: str, version: int) -> dict[str, Any]:
    try:
        with safetensors.safe_open(file, "pt") as stored:
            header = stored.metadata() or {}
            if header.get("kind") != kind:
                raise ZooError(f"{file} is not a {kind}")
            if int(header["format"]) > version:
                raise ZooError(
                    f"{file} has format {header['format']}, and this zoo reads up to {version}. Upgrade zoo."
                )
            return _unpack(json.loads(header["state"]), stored)
    except OSError as error:
        raise ZooError(f"cannot read the {kind} {file}: {error}") from error
    except (KeyError, TypeError, ValueError, RecursionError, safetensors.SafetensorError) as error:
        raise UnreadableFile(f"the {kind} {file}", error) from error


def kind_of(file: Path) -> str | None:
    """None for a file that `read_state` will refuse, with its reason."""
    with suppress(OSError, safetensors.SafetensorError), safetensors.safe_open(file, "pt") as stored:
        return (stored.metadata() or {}).get("kind")
    return None


def _pack(value: Any, key: str, tensors: dict[str, Tensor]) -> Any:
    if isinstance(value, Tensor):
        tensors[key] = value.detach().cpu().contiguous().clone()
        return {"$tensor": key}
    if isinstance(value, dict):
        packed = {k: _pack(item, f"{key}.{k}".lstrip("."), tensors) for k, item in value.items()}
        return packed if all(isinstance(k, str) for k in value) else {"$pairs": list(packed.items())}
    if isinstance(value, list | tuple):
        return [_pack(item, f"{key}.{index}", tensors) for index, item in enumerate(value)]
    return value


def _unpack(value: Any, stored: Any) -> Any:
    if isinstance(value, list):
        return [_unpack(item, stored) for item in value]
    if not isinstance(value, dict):
        return value
    if "$tensor" in value:
        return stored.get_tensor(value["$tensor"])
    return {key: _unpack(item, stored) for key, item in value.get("$pairs", value.items())}
