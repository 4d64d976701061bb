"""What a tape reads, writes and leaves undone."""

import re

import numpy as np
import pytest

from capstan_ctypes import Tape
from checks import assert_close, assert_identical, refused
from running import run


def kernels(tape):
    return re.findall(r"= (\w+(?:\(\w+\))?)", tape.describe())


def test_nothing_happens_until_a_run_and_each_run_reads_afresh(executor):
    x, total = executor.tensor([1.0, 2.0]), executor.tensor([0.0, 0.0])
    tape = executor.tape()
    tape.assign(total, tape.apply("add", total, x))
    doubled = tape.keep(tape.apply("add", total, total))
    tape.describe()
    assert not total.numpy().any()
    assert not doubled.numpy().any()
    tape.run()
    x.write([10, 20])
    tape.run()
    assert_close(total.numpy(), [11, 22])
    assert_close(doubled.numpy(), [22, 44])


def test_a_tape_can_grow_after_it_has_run(executor):
    tape = executor.tape()
    tape.run()
    y = tape.apply("negative", [1.0, 2.0])
    first = tape.keep(y)
    tape.run()
    first.write([0, 0])
    second = tape.keep(tape.apply("square", y))
    assert_close(np.array(run(tape, [first, second])), [[-1, -2], [1, 4]])


def test_a_value_keeps_the_contents_from_before_an_assignment(executor):
    a, b = executor.tensor([[1.0, 2.0], [3.0, 4.0]]), executor.tensor(np.zeros((2, 2)))
    tape = executor.tape()
    view = tape.apply("matrix_transpose", a)
    tape.assign(a, b)
    tape.assign(b, view)
    kept = [a, b, tape.keep(view), tape.keep(view), tape.keep(a)]
    turned, zeros = [[1, 3], [2, 4]], [[0, 0], [0, 0]]
    assert_close(np.array(run(tape, kept)), [zeros, turned, turned, turned, zeros])


@pytest.mark.parametrize(
    ("op", "attributes", "reference"),
    [
        ("matrix_transpose", {}, np.transpose),
        ("flip", {}, np.flip),
        ("cumulative_sum", {"axis": 0}, lambda x: x.cumsum(0)),
    ],
)
def test_a_tensor_can_be_assigned_a_rearrangement_of_itself(op, attributes, reference, executor):
    start = np.arange(300.0 * 300).reshape(300, 300)
    x, tape = executor.tensor(start), executor.tape()
    tape.assign(x, tape.apply("add", x, tape.apply(op, x, **attributes)))
    assert_identical(run(tape, [x])[0], start + reference(start))


def test_results_are_made_where_they_end_up(executor):
    a, b = np.random.default_rng(0).uniform(-1, 1, (2, 70, 70))
    x, y, tape = executor.tensor(a), executor.tensor(b), executor.tape()
    halves = [tape.apply("exp", tape.apply("matmul", *pair)) for pair in ((x, y), (y, x))]
    kept = tape.keep(tape.apply("negative", tape.apply("concat", *halves)))
    assert "%" not in tape.describe()  # which starts the name of a temporary
    assert_close(run(tape, [kept])[0], -np.exp(np.concatenate([a @ b, b @ a])), 256)


def test_a_result_waits_for_its_tensor_to_be_read(executor):
    start = np.arange(70.0 * 70).reshape(70, 70)
    x, y, tape = executor.tensor(start), executor.tensor(np.eye(70)), executor.tape()
    early = tape.apply("matmul", y, y)
    kept = tape.keep(tape.apply("negative", x))
    tape.assign(x, tape.apply("negative", early))
    assert_close(np.array(run(tape, [kept, x])), [-start, -np.eye(70)])


def test_a_refused_index_leaves_a_result_unmade(executor):
    x, tape = executor.tensor([1.0, 2.0]), executor.tape()
    early = tape.apply("exp", [3.0, 4.0])
    tape.assign(x, tape.apply("add", early, tape.apply("take", [5.0, 6.0], [0, 2])))
    with refused("OUT_OF_RANGE"):
        tape.run()
    assert_close(x.numpy(), [1, 2])


def test_vectors_that_reuse_a_large_matrix_meet_it_in_bands(executor):
    start = np.random.default_rng(0).uniform(0, 0.01, (262, 261)).astype(np.float32)
    w, h, tape = executor.tensor(start[1:]), executor.tensor(start[:1]), executor.tape()
    for _ in range(5):
        h = tape.apply("add", tape.apply("matmul", h, w), h)
    kept = tape.keep(h)
    assert sum("LayeredGemm" in kernel for kernel in kernels(tape)) == 5
    assert_close(
        run(tape, [kept])[0], start[:1] @ np.linalg.matrix_power(start[1:] + np.eye(261), 5), 16
    )


def test_eager_results_are_copies(executor):
    x = executor.tensor([1.0, 2.0])
    copies = [executor.apply(op, x) for op in ("positive", "squeeze", "stop_gradient", "concat")]
    copies.append(executor.tensor([0.0, 0.0]))
    executor.assign(copies[-1], x)
    executor.assign(x, x)
    x.write([0, 0])
    assert [y.numpy().tolist() for y in copies] == [[1, 2]] * 5


def test_gradients_of_values_unused_inputs_and_repeats(executor):
    x, unused = executor.tensor([1.0, 2.0]), executor.tensor([[5.0]])
    tape = executor.tape()
    y = tape.apply("multiply", x, [3.0, 3.0])
    loss = tape.apply("sum", tape.apply("square", y), keepdims=1)
    found = run(tape, [tape.keep(g) for g in tape.gradients(loss, [y, x, unused, x, loss])])
    assert [g.tolist() for g in found] == [[6, 12], [18, 36], [[0]], [18, 36], [1]]


def test_a_gradient_can_be_differentiated_again(executor):
    x, tape = executor.tensor([0.5, 2.0]), executor.tape()
    (first,) = tape.gradients(tape.apply("sum", tape.apply("sin", x)), [x])
    (second,) = tape.gradients(tape.apply("sum", first), [x])
    assert_close(run(tape, [tape.keep(second)])[0], -np.sin([0.5, 2]), 4)


def test_descent_on_one_tape(executor):
    w, tape = executor.tensor([4.0, -8.0]), executor.tape()
    (g,) = tape.gradients(tape.apply("sum", tape.apply("square", w)), [w])
    tape.assign(w, tape.apply("subtract", w, tape.apply("multiply", g, 0.25)))
    assert [run(tape, [w])[0].tolist() for _ in range(2)] == [[2, -4], [1, -2]]


@pytest.mark.parametrize(
    ("wanted", "kept", "products"),
    [
        ("", "", 2),
        ("v", "v", 3),
        ("u", "u", 4),
        ("uv", "uv", 5),
        ("xuv", "xuv", 6),
        ("xuv", "v", 3),
    ],
)
def test_no_product_for_a_gradient_that_nobody_needs(wanted, kept, products, executor):
    shapes = {"x": (8, 5), "u": (5, 6), "v": (6, 7)}
    tensors = {name: executor.tensor(np.ones(shape, np.float32)) for name, shape in shapes.items()}
    tape = executor.tape()
    hidden = tape.apply("tanh", tape.apply("matmul", tensors["x"], tensors["u"]))
    loss = tape.apply("sum", tape.apply("square", tape.apply("matmul", hidden, tensors["v"])))
    tape.keep(loss)
    for name, g in zip(wanted, tape.gradients(loss, [tensors[n] for n in wanted]), strict=True):
        if name in kept:
            tape.keep(g)
    assert sum("gemm" in kernel.lower() for kernel in kernels(tape)) == products


def test_no_input_gradient_for_the_first_convolution(executor):
    x, w = (executor.tensor(np.ones(shape, np.float32)) for shape in [(2, 1, 6, 6), (3, 1, 3, 3)])
    counts = []
    for inputs in ([w], [w, x]):
        tape = executor.tape()
        for g in tape.gradients(tape.apply("sum", tape.apply("conv2d", x, w)), inputs):
            tape.keep(g)
        counts.append(sum("conv" in kernel.lower() for kernel in kernels(tape)))
    assert counts == [1, 2]


def test_dead_ops_and_views_cost_nothing(executor):
    x, tape = executor.tensor(np.ones((4, 6), np.float32)), executor.tape()
    tape.apply("log", x)
    assert kernels(tape) == []
    view = tape.apply("slice", tape.apply("reshape", x, shape=[6, 4]), bounds=[1, 3, 1])
    tape.keep(tape.apply("exp", view))
    assert kernels(tape) == ["Map(Exp)"]


def test_equal_values_have_gradients_of_their_own(executor):
    x, tape = executor.tensor(2.0), executor.tape()
    first, second = (tape.apply("positive", x) for _ in range(2))
    gradients = tape.gradients(tape.apply("subtract", first, second), [first, second, x])
    assert run(tape, [tape.keep(g) for g in gradients]) == [1, -1, 0]


def test_gradients_need_one_real_loss_and_real_inputs(executor):
    x, tape = executor.tensor([1.0, 2.0]), executor.tape()
    loss = tape.apply("sum", x)
    with refused("SHAPE_MISMATCH"):
        tape.gradients(tape.apply("negative", x), [x])
    with refused("DTYPE"):
        tape.gradients(tape.apply("argmax", x), [x])
    for dtype in ("int32", "bool", "complex64", "float16"):
        with refused("DTYPE"):
            tape.gradients(loss, [executor.tensor([1], dtype)])


@pytest.mark.parametrize("way", ["complex", "astype", "multiply"])
def test_a_gradient_through_complex_numbers_is_refused(way, executor):
    x, tape = executor.tensor([1.0, 2.0]), executor.tape()
    if way == "astype":
        z = tape.apply(way, x, dtype="complex128")
    else:
        z = tape.apply(way, x, x if way == "complex" else [1j, 1j])
    loss = tape.apply("sum", tape.apply("abs", z))
    with refused(("DTYPE", "INVALID_ARGUMENT")):
        tape.gradients(loss, [x])
    assert run(tape, [tape.keep(loss)])[0] >= 3


def test_a_long_chain_is_recorded_and_differentiated(executor):
    x, one = executor.tensor(0.0), executor.tensor(1.0)
    tape, y = executor.tape(), x
    for _ in range(5000):
        y = tape.apply("add", y, one)
    assert run(tape, [tape.keep(v) for v in (y, *tape.gradients(y, [x, one]))]) == [5000, 1, 5000]


def test_an_assigned_tensors_gradient_is_for_the_contents_last_read(executor):
    x, tape = executor.tensor(3.0), executor.tape()
    tape.assign(x, tape.apply("negative", x))
    loss = tape.apply("square", x)
    tape.assign(x, loss)
    assert run(tape, [x, tape.keep(*tape.gradients(loss, [x]))]) == [9, -6]


@pytest.mark.parametrize("count", [3, 1 << 19])
def test_tapes_for_one_run_share_a_plan_but_no_numbers(count, executor):
    for number, value in [(2, 1), (2, 5), (3, 5), (2, 1)]:
        tape = Tape(executor, executor.create("capstan_tape_create_once").handle)
        x = executor.tensor(np.full(count, value, np.float32))
        y = tape.apply("multiply", x, tape.apply("full", dtype="float32", value=number))
        kept = tape.keep(tape.apply("add", y, x))
        tape.run()
        assert (kept.numpy() == value * (number + 1)).all()
        for handle in (tape, kept, x):
            handle.free()
