"""Safetensors files and checkpoints."""

from __future__ import annotations

from collections.abc import Mapping

from . import _native
from ._apply import executor_of
from ._archive import Archive, Contents, Path
from ._executor import Executor, chosen
from ._tensor import Operand, Tensor
from .nn._module import Module, layer_of
from .optim import Optimizer

__all__ = [
    "Safetensors",
    "load_checkpoint",
    "load_safetensors",
    "save_checkpoint",
    "save_safetensors",
]


class Safetensors(dict[str, Tensor]):
    """A file's tensors by name, with its `metadata`."""

    metadata: dict[str, str]


def load_safetensors(source: Path | Contents, *, device: Executor | None = None) -> Safetensors:
    """Reads the file at a path, or a file's bytes. Each tensor keeps its dtype."""
    with Archive.read(source, chosen(device)) as archive:
        tensors = Safetensors(archive.tensors())
        tensors.metadata = archive.metadata()
    return tensors


def save_safetensors(
    path: Path, tensors: Mapping[str, Operand], metadata: Mapping[str, str] | None = None
) -> None:
    """Writes tensors or arrays. A crash leaves either the old file or the new one."""
    with Archive.of(tensors, executor_of(list(tensors.values()))) as archive:
        archive.write(path, metadata)


def save_checkpoint(
    path: Path,
    model: Module,
    optimizer: Optimizer | None = None,
    *,
    metadata: Mapping[str, str] | None = None,
) -> None:
    """Writes the model's tensors and, given an optimiser, all else that resuming needs."""
    layer = layer_of(model)
    state = 0 if optimizer is None else optimizer._handle
    handle = _native.checkpoint_create(layer._executor._handle, layer._handle, state)
    with Archive(layer._executor, handle) as archive:
        archive.write(path, metadata)


def load_checkpoint(
    source: Path | Contents,
    model: Module,
    optimizer: Optimizer | None = None,
    *,
    allow_extra: bool = False,
) -> dict[str, str]:
    """Restores everything, or on any error nothing, and returns the file's metadata.

    A tensor that the model does not have is an error unless `allow_extra`.
    """
    layer = layer_of(model)
    state = 0 if optimizer is None else optimizer._handle
    with Archive.read(source, layer._executor) as archive:
        _native.checkpoint_restore(
            layer._executor._handle, archive._handle, layer._handle, state, allow_extra
        )
        return archive.metadata()
