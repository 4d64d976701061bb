"""Tapes and gradients."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import capstan as cs
from checks import assert_same, numbers

A, B = numbers(3), numbers(3) + 1


def test_a_tape_computes_nothing_until_it_runs_and_then_reads_afresh():
    w = cs.asarray([4.0, -8.0])
    with cs.Tape() as tape:
        loss = cs.sum(w**2)
        w -= 0.25 * tape.gradients(loss, w)
    kept = tape.keep(loss)
    assert w.tolist() == [4, -8]
    tape.run()
    tape.run()
    assert (w.tolist(), float(kept)) == ([1, -2], 20)
    assert "kernel" in tape.describe()


@pytest.mark.parametrize("read", [float, np.asarray, np.from_dlpack, cs.nn.Parameter])
def test_a_value_says_why_it_cannot_be_read(read):
    with cs.Tape(), pytest.raises(cs.Error, match=r"tape\.keep"):
        read(cs.zeros(()))


def test_recording_ends_with_the_block_even_on_an_error():
    with cs.Tape() as outer:
        with pytest.raises(KeyError), cs.Tape():
            raise KeyError
        assert outer.keep(cs.zeros(1)).shape == (1,)
    assert type(cs.zeros(1)) is cs.Tensor


def test_another_thread_does_not_record():
    x = cs.ones(1)
    with cs.Tape(), ThreadPoolExecutor(1) as pool:
        assert pool.submit(lambda: float(x + x)).result() == 2


def test_grad_of_one_argument_or_several():
    def f(a, b, *, scale):
        return cs.sum(a * a * b) * scale

    assert_same(cs.grad(f)(A, B, scale=1), 2 * A * B)
    value, (for_b, for_a) = cs.value_and_grad(f, (1, 0))(cs.asarray(A), B, scale=3)
    assert_same(value, (3 * A * A * B).sum())
    assert_same(for_a, 6 * A * B)
    assert_same(for_b, 3 * A * A)
    with pytest.raises(cs.Error, match="argnums"):
        cs.grad(f, 2)(A, B, scale=1)


def test_grad_sets_an_argument_apart_from_other_uses_of_its_tensor():
    x = cs.asarray(A)
    assert_same(cs.grad(lambda a, b: cs.sum(a * b * x))(x, x), A * A)


def test_grad_follows_containers():
    found = cs.grad(lambda p: cs.sum(p["w"][0] * p["w"][1]))({"w": (A, B), "unused": [1.0, 2.0]})
    assert_same(found["w"][0], B)
    assert isinstance(found["w"], tuple) and found["unused"].tolist() == [0, 0]


def test_grad_of_grad():
    assert float(cs.grad(cs.grad(lambda x: x * x * x))(2.0)) == 12


def test_grad_flows_through_indexing_and_changes_in_place():
    def f(x):
        x *= 2
        x[0] = 5 * x[2]
        return x[[0, 1, 1]].sum()

    x = cs.asarray(A)
    assert cs.grad(f)(x).tolist() == [0, 4, 10]
    assert_same(x, A)


def test_each_call_of_grad_reads_its_own_numbers_and_tensors():
    def f(x):
        return cs.sum(x * number + x * tensor + x * array + x * cs.full(1, number))

    gradient = cs.grad(f)
    for length, number in ((3, 2.0), (3, 5.0), (4, 5.0), (3, -1.0), (3, 2.0)):
        array = numbers(length) * number
        tensor = cs.asarray(array + 1)
        assert_same(gradient(numbers(length)), 2 * number + 2 * array + 1)


def test_grad_tells_apart_functions_that_differ_in_one_detail():
    a, b = numbers(3, 3), numbers(3, 3).T + 1
    cases = [
        (lambda x, y: cs.sum(x * y), b),
        (lambda x, y: cs.sum(x * x), 2 * a),
        (lambda x, y: cs.sum(y * y), 0 * a),
        (lambda x, y: cs.sum(cs.sum(x, 0) * y[0]), 0 * a + b[0]),
        (lambda x, y: cs.sum(cs.sum(x, 1) * y[0]), 0 * a + b[0, :, None]),
        (lambda x, y: cs.sum(cs.leaky_relu(-x, 0.25)), 0 * a - 0.25),
        (lambda x, y: cs.sum(cs.leaky_relu(-x, 0.5)), 0 * a - 0.5),
    ]
    found = [cs.grad(f)(a, cs.asarray(b)) for f, _ in cases * 2]
    for gradient, (_, expected) in zip(found, cases * 2, strict=True):
        assert_same(gradient, expected)


def test_each_call_of_grad_draws_new_random_numbers():
    gradient = cs.grad(lambda x: cs.sum(x * cs.random_normal(3)))
    assert gradient(A).tolist() != gradient(A).tolist()
