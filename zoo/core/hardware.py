"""Choosing a device, a precision and whether to compile."""

import ctypes
import platform
from contextlib import AbstractContextManager
from typing import Literal

import torch

from zoo.core.errors import ZooError

# Compiling takes a minute or two and saves tens of milliseconds a step on a GPU.
STEPS_THAT_REPAY_COMPILING = 2000


def choose_device(name: str = "auto") -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    available = ["cpu", *(["cuda"] if torch.cuda.is_available() else [])]
    available += [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if name not in available:
        raise ZooError(f'there is no device "{name}" here. Choose from: {", ".join(available)}.')
    device = torch.device(name)
    if device.index is not None:
        torch.cuda.set_device(device)
    return device


def uses_bf16(precision: Literal["auto", "bf16", "fp32"], device: torch.device) -> bool:
    if precision != "auto":
        return precision == "bf16"
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def training_layout(device: torch.device, *, bf16: bool) -> torch.memory_format:
    """A CPU's fp32 convolutions find their gradients faster channels-first."""
    return torch.channels_last if bf16 or device.type == "cuda" else torch.contiguous_format


def repays_compiling(setting: Literal["auto", "replay"] | bool, device: torch.device, steps: int) -> bool:
    if setting != "auto":
        return setting is True
    return device.type == "cuda" and steps >= STEPS_THAT_REPAY_COMPILING


def convolutions(*, tf32: bool, tuned: bool) -> AbstractContextManager:
    """TF32 keeps ten bits of a number. Tuning tries every algorithm, which pays where shapes repeat."""
    return torch.backends.cudnn.flags(enabled=True, benchmark=tuned, allow_tf32=tf32)


def keep_freed_memory() -> None:
    """Stop glibc from returning large blocks to the system, where each step would fault them in anew."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        for setting in (trim_threshold, mmap_threshold):
            ctypes.CDLL(None).mallopt(setting, 2**30)


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"{platform.machine()} CPU, {torch.get_num_threads()} threads"
