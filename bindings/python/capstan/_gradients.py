"""Gradients of Python functions."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from ._apply import executor_of
from ._constants import Status
from ._creation import asarray
from ._errors import error
from ._executor import current
from ._marshal import integers
from ._nested import leaves_of, map_leaves
from ._tape import Tape
from ._tensor import Tensor

__all__ = ["grad", "value_and_grad"]


def _record(
    tape: Tape, function: Callable[..., Tensor], arguments: list[Any], places: list[int]
) -> tuple[Tensor, tuple[Any, ...]]:
    variables: list[Tensor] = []

    # The first copy sets an argument apart from other uses of its tensor. The function is given
    # a second, which it may change in place.
    def as_variable(data: Any) -> Tensor:
        variables.append(asarray(data, device=tape.device).copy())
        return variables[-1].copy()

    wanted = {place: map_leaves(as_variable, arguments[place]) for place in dict.fromkeys(places)}
    # The function may also change its containers.
    for place, data in wanted.items():
        arguments[place] = map_leaves(lambda value: value, data)
    loss = asarray(function(*arguments))
    gradients = iter(tape.gradients(loss, variables))
    found = {place: map_leaves(lambda _: next(gradients), data) for place, data in wanted.items()}
    return loss, tuple(found[place] for place in places)


def value_and_grad(
    function: Callable[..., Tensor], argnums: int | Sequence[int] = 0
) -> Callable[..., tuple[Tensor, Any]]:
    """As `grad`, but the new function returns the value too, before the gradient."""

    @functools.wraps(function)
    def differentiated(*arguments: Any, **options: Any) -> tuple[Tensor, Any]:
        count = len(arguments)
        if not all(-count <= place < count for place in integers(argnums)):
            raise error(Status.OUT_OF_RANGE, f"argnums is {argnums}, but {count} are given")
        places = [place % count for place in integers(argnums)]
        call = functools.partial(function, **options)
        if current.tape is not None:
            value, gradients = _record(current.tape, call, list(arguments), places)
        else:
            with Tape(executor_of(leaves_of(arguments))) as tape:
                recorded = _record(tape, call, list(arguments), places)
                value, gradients = map_leaves(tape.keep, recorded)
            tape.run()
        return value, gradients if isinstance(argnums, Sequence) else gradients[0]

    return differentiated


def grad(function: Callable[..., Tensor], argnums: int | Sequence[int] = 0) -> Callable[..., Any]:
    """A function that gives the gradient of `function`, whose result has one element.

    `argnums` is the place of an argument, or several places for a tuple of gradients. An argument
    may be a list, tuple or dict of tensors. Each call records `function` on a tape, so it cannot
    read or branch on the elements of what it computes.
    """
    both = value_and_grad(function, argnums)

    @functools.wraps(function)
    def gradient(*arguments: Any, **options: Any) -> Any:
        return both(*arguments, **options)[1]

    return gradient
