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
from ._tape import OneRun, Tape
from ._tensor import Tensor

__all__ = ["grad", "value_and_grad"]


def _record(
    tape: Tape, function: Callable[..., Tensor], arguments: list[Any], places: list[int]
) -> tuple[Tensor, list[Any]]:
    variables: list[Tensor] = []

    # The first copy sets an argument apart from other uses of its tensor. The function is given
    # a second, which it may change in place.
    def as_variable(data: Any) -> Tensor:
        variables.append(asarray(data, device=tape._executor).copy())
        return variables[-1].copy()

    wanted = {place: map_leaves(as_variable, arguments[place]) for place in dict.fromkeys(places)}
    # The function may also change its containers.
    for place, data in wanted.items():
        arguments[place] = map_leaves(lambda value: value, data)
    loss = asarray(function(*arguments))
    gradients = iter(tape.gradients(loss, variables))
    found = {place: map_leaves(lambda _: next(gradients), data) for place, data in wanted.items()}
    return loss, [found[place] for place in places]


def _differentiated(
    function: Callable[..., Tensor], argnums: int | Sequence[int], with_value: bool
) -> Callable[..., Any]:
    numbers, are_several = integers(argnums), isinstance(argnums, Sequence)

    def record(tape: Tape, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        count = len(arguments)
        places = [place % count for place in numbers if -count <= place < count]
        if len(places) != len(numbers):
            raise error(Status.OUT_OF_RANGE, f"argnums is {argnums}, but {count} are given")
        value, found = _record(tape, functools.partial(function, **options), [*arguments], places)
        gradients = tuple(found) if are_several else found[0]
        return (value, gradients) if with_value else gradients

    @functools.wraps(function)
    def differentiated(*arguments: Any, **options: Any) -> Any:
        if current.tape is not None:
            return record(current.tape, arguments, options)
        with OneRun(executor_of(leaves_of(arguments))) as tape:
            results = map_leaves(tape.keep, record(tape, arguments, options))
        tape.run()
        return results

    return differentiated


def value_and_grad(
    function: Callable[..., Tensor], argnums: int | Sequence[int] = 0
) -> Callable[..., tuple[Tensor, Any]]:
    """As `grad`, but the new function returns the value too, before the gradient."""
    return _differentiated(function, argnums, with_value=True)


def grad(function: Callable[..., Tensor], argnums: int | Sequence[int] = 0) -> Callable[..., Any]:
    """A function that gives the gradient of `function`, whose result has one element.

    `argnums` is the place of an argument, or several places for a tuple of gradients. An argument
    may be a list, tuple or dict of tensors. Each call records `function` on a tape, so it cannot
    read or branch on the elements of what it computes.
    """
    return _differentiated(function, argnums, with_value=False)
