"""Models: the library's layers, and Python classes that are made of them."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ParamSpec, Protocol, TypeVar

from .. import _native
from .._apply import as_tensors, handles_of, results_of, tape_handle
from .._archive import Archive
from .._creation import asarray
from .._executor import Eagerly, Executor, chosen
from .._handle import Owned
from .._marshal import c_string, int64_array
from .._tape import settings
from .._tensor import Operand, Tensor

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["Layer", "Module", "Parameter", "Sequential"]

_BUFFERS = ("running_mean", "running_var", "num_batches_tracked")
_Inputs = ParamSpec("_Inputs")
_Result_co = TypeVar("_Result_co", covariant=True)


class _HasForward(Protocol[_Inputs, _Result_co]):
    """Lets a type checker give a module's call the signature of its own `forward`."""

    def forward(self, *inputs: _Inputs.args, **options: _Inputs.kwargs) -> _Result_co: ...


class Parameter(Tensor):
    """A copy of the data, which is trained with the module that has it as an attribute."""

    __slots__ = ("_is_frozen",)

    def __init__(self, data: Operand, *, device: Executor | None = None) -> None:
        if isinstance(data, Tensor):
            data._with_memory()
        with Eagerly():
            copy = asarray(data, device=device, copy=True)
        super().__init__(copy._executor, copy._handle)
        del copy.__del__  # this object frees the handle now
        self._is_frozen = False

    def __deepcopy__(self, memo: object) -> Parameter:
        return Parameter(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return Parameter, (super().__deepcopy__(None),)


def _contents(container: object) -> dict[str, Any]:
    if isinstance(container, list | tuple):
        return {str(place): item for place, item in enumerate(container)}
    if isinstance(container, dict):
        return {str(name): item for name, item in container.items()}
    return {}


def _leaves(member: object) -> Iterator[Module | Parameter]:
    if isinstance(member, (Module, Parameter)):
        yield member
    elif isinstance(member, (list, tuple, dict)):
        for item in member.values() if isinstance(member, dict) else member:
            yield from _leaves(item)


def _has_leaves(member: object) -> bool:
    return next(_leaves(member), None) is not None


class _Group(Owned):
    """The library's layer for a module's members, or for a container's."""

    def __init__(self, layers: dict[str, Owned], parameters: dict[str, Parameter]) -> None:
        members = [*layers.values(), *parameters.values()]
        executor = members[0]._executor if members else chosen(None)
        handles = int64_array([layer._handle for layer in layers.values()])
        names = (ctypes.c_char_p * len(layers))(*map(c_string, layers))
        handle = _native.layer_sequential(executor._handle, handles, names, len(layers))
        super().__init__(executor, handle)
        for name, parameter in parameters.items():
            _native.layer_add_parameter(executor._handle, handle, name, parameter._handle)
            _native.layer_set_frozen(executor._handle, handle, name, parameter._is_frozen)


def _gather(
    members: dict[str, Any], known: dict[object, _Group], used: dict[object, _Group]
) -> _Group:
    parameters = {name: m for name, m in members.items() if isinstance(m, Parameter)}
    layers = {
        name: m._gathered() if isinstance(m, Module) else _gather(_contents(m), known, used)
        for name, m in members.items()
        if name not in parameters and _has_leaves(m)
    }
    key = tuple((name, owned._handle) for name, owned in (layers | parameters).items())
    used[key] = known.get(key) or _Group(layers, parameters)
    return used[key]


def _parameters(member: object, path: str = "") -> Iterator[tuple[str, Tensor]]:
    """Each with its name, followed by a dot."""
    if isinstance(member, Parameter):
        yield path, member
    elif isinstance(member, Layer):
        for name, tensor in member._tensors.items():
            if name not in _BUFFERS:
                yield f"{path}{name}.", tensor
    inside = member._members() if isinstance(member, Module) else _contents(member)
    for name, item in inside.items():
        yield from _parameters(item, f"{path}{name}.")


class Parameters(tuple[Tensor, ...]):
    """A model's parameters. To an optimiser they stand for the model."""

    model: Module


class Module:
    """A model. Subclass it, set layers and `Parameter`s as attributes, and define `forward`.

    Attributes that are lists, tuples or dicts of those count too. Names are as in PyTorch, such as
    "blocks.0.weight".
    """

    #: Set by `train` and `eval`.
    training = True

    def forward(self, *inputs: Any, **options: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define forward")

    def __call__(
        self: _HasForward[_Inputs, _Result_co], *inputs: _Inputs.args, **options: _Inputs.kwargs
    ) -> _Result_co:
        return self.forward(*inputs, **options)

    @property
    def device(self) -> Executor:
        return self._gathered()._executor

    def train(self, mode: bool = True) -> Self:
        """Sets the mode of this module and those inside it. A tape keeps the mode it recorded."""
        if mode != self.training:
            settings.changed()
        self.training = mode
        for member in _leaves(self._members()):
            if isinstance(member, Module):
                member.train(mode)
        return self

    def eval(self) -> Self:
        """Turns dropout off, and makes batch norm use its running statistics."""
        return self.train(False)

    def freeze(self, name: str = "", frozen: bool = True) -> Self:
        """Stops later steps from training a parameter, an inner layer, or with "" everything."""
        layer = self._gathered()
        _native.layer_set_frozen(layer._executor._handle, layer._handle, name, frozen)
        settings.changed()
        # Remembered for when the members change, and the parameters are gathered again.
        for path, parameter in _parameters(self):
            if isinstance(parameter, Parameter) and (not name or path.startswith(f"{name}.")):
                parameter._is_frozen = frozen
        return self

    def parameters(self) -> Parameters:
        """Its own parameters, each once, without buffers such as a batch norm's statistics."""
        found = Parameters({id(tensor): tensor for _, tensor in _parameters(self)}.values())
        found.model = self
        return found

    def state_dict(self) -> dict[str, Tensor]:
        """Its own parameters and buffers, not copies."""
        layer = self._gathered()
        handle = _native.layer_state(layer._executor._handle, layer._handle)
        with Archive(layer._executor, handle) as archive:
            return archive.tensors()

    def load_state_dict(self, state: Mapping[str, Operand], *, allow_extra: bool = False) -> None:
        """Copies in all of its tensors, or on any error none."""
        layer = self._gathered()
        with Archive.of(state, layer._executor) as archive:
            _native.checkpoint_restore(
                layer._executor._handle, archive._handle, layer._handle, 0, allow_extra
            )

    def __repr__(self) -> str:
        members = ", ".join(
            f"{name}={f'Parameter{member.shape}' if isinstance(member, Parameter) else member}"
            for name, member in self._members().items()
        )
        return f"{type(self).__name__}({members})"

    def _members(self) -> dict[str, Any]:
        return {name: member for name, member in vars(self).items() if _has_leaves(member)}

    def _runs_natively(self) -> bool:
        return False

    def _gathered(self) -> Owned:
        """One layer of the library's that holds it all. It stays the same while the members do."""
        groups: dict[object, _Group] = {}
        whole = _gather(self._members(), vars(self).get("_groups", {}), groups)
        self._groups = groups
        return whole


def layer_of(model: Module) -> Owned:
    if not isinstance(model, Module):
        raise TypeError(f"expected a model, which is an nn.Module, not a {type(model).__name__}")
    return model._gathered()


def run_layer(layer: Owned, inputs: tuple[Operand | None, ...], count: int) -> tuple[Tensor, ...]:
    executor = layer._executor
    tensors = as_tensors(inputs, executor)
    out = (ctypes.c_int64 * count)()
    _native.layer_forward(
        executor._handle,
        tape_handle(),
        layer._handle,
        handles_of(tensors),
        len(tensors),
        out,
        count,
    )
    return results_of(executor, out)


def _has_own_forward(module: Module) -> bool:
    return not getattr(module.forward, "__module__", "").startswith("capstan.nn.")


class Layer(Module):
    """One of the library's layers. Its tensors, such as `weight`, are attributes."""

    def _create(self, create: Callable[..., int], device: Executor | None, *settings: Any) -> None:
        executor = chosen(device)
        self._layer = Owned(executor, create(executor._handle, *settings))

    def forward(self, x: Operand) -> Tensor:
        return run_layer(self._layer, (x,), 1)[0]

    def train(self, mode: bool = True) -> Self:
        _native.layer_set_training(self._layer._executor._handle, self._layer._handle, mode)
        return super().train(mode)

    @functools.cached_property
    def _tensors(self) -> dict[str, Tensor]:
        return self.state_dict()

    def __getattr__(self, name: str) -> Tensor:
        if not name.startswith("_") and name in self._tensors:
            return self._tensors[name]
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        """Refuses what the library would not see. `layer.weight -= step` sets the same object."""
        if "_layer" in vars(self) and name in self._tensors:
            if value is not self._tensors[name]:
                raise AttributeError(f"to change {name}, write layer.{name}[...] = values")
        elif _has_leaves(value):
            raise AttributeError(f"a {type(self).__name__} takes no members: put both in a Module")
        else:
            super().__setattr__(name, value)

    def __repr__(self) -> str:
        shapes = ", ".join(f"{name}={tensor.shape}" for name, tensor in self._tensors.items())
        return f"{type(self).__name__}({shapes})"

    def _members(self) -> dict[str, Any]:
        return {}

    def _runs_natively(self) -> bool:
        return not _has_own_forward(self)

    def _gathered(self) -> Owned:
        return self._layer


class Sequential(Module):
    """Feeds each module's first result to the next. It takes modules, or one dict of them."""

    def __init__(self, *modules: Module | Mapping[str, Module]) -> None:
        only = modules[0] if len(modules) == 1 else None
        self._modules = _contents(dict(only) if isinstance(only, Mapping) else modules)
        for module in self._modules.values():
            if not isinstance(module, Module):
                raise TypeError(f"Sequential takes modules, such as nn.ReLU(), not {module!r}")

    def forward(self, x: Operand) -> Any:
        if all(module._runs_natively() for module in self):
            return run_layer(self._chain, (x,), 1)[0]
        for module in self:
            result = module(x)
            x = result[0] if isinstance(result, tuple) else result
        return x

    @functools.cached_property
    def _chain(self) -> Owned:
        """Gathered once, since the modules never change."""
        return self._gathered()

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[Module]:
        return iter(self._modules.values())

    def __getitem__(self, key: int | str | slice) -> Any:
        """A module by its place or name. A slice shares the modules, and keeps their names."""
        if isinstance(key, slice):
            return Sequential(dict(list(self._modules.items())[key]))
        return self._modules[key] if isinstance(key, str) else list(self)[key]

    def _members(self) -> dict[str, Any]:
        others = {n: m for n, m in super()._members().items() if n != "_modules"}
        if any(not isinstance(member, Parameter) for member in others.values()):
            raise TypeError("a Sequential's modules are those that it was made with")
        return self._modules | others

    def _runs_natively(self) -> bool:
        return not _has_own_forward(self) and all(module._runs_natively() for module in self)
