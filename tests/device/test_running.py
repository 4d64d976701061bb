"""Where a plan's kernels run, what is copied, and when a run waits."""

import re

import numpy as np
import pytest

from checks import assert_near, refused
from device_api import Device, placement, product
from model_api import Archive
from tape import encode


def with_matrices(backend, random, names, size=8):
    e = Device(backend)
    arrays = {name: random.standard_normal((size, size)).astype(np.float32) for name in names}
    e.load(**arrays)
    return e, arrays.values()


def test_what_a_plug_in_lacks_runs_on_the_cpu(example, random):
    e, (x, w, _, _) = with_matrices(example, random, "xwhy")
    tape = encode(product("x", "w", "h"), ("RELU", "h", "h"), product("h", "w", "y"))
    plan = e.plan(tape)
    assert plan.startswith("3 instructions as 3 kernels in 2 launches on example, 1 on the CPU\n")
    places = re.findall(r"stage \d, (.*)\n  (\S+) =", plan)
    assert places == [
        ("example's own kernel", '"h"[8,8]'),
        ("1 part(s) on the cpu", '"h"[8,8]'),
        ("example's own kernel", '"y"[8,8]'),
    ]
    e.run(tape)
    assert_near(e.named("y").numpy(), np.maximum(x @ w, 0) @ w)


def test_the_fallback_can_be_forbidden(example, monkeypatch):
    monkeypatch.setenv("CAPSTAN_FALLBACK", "0")
    e = Device(example)
    assert e.apply("matmul", np.float32([[2]]), np.float32([[3]])).numpy() == 6
    with refused("UNAVAILABLE", "example back end has no Gemm in float64", "CAPSTAN_FALLBACK"):
        e.apply("matmul", [[2.0]], [[3.0]])


def test_float64_falls_back_on_a_device_without_it(mock):
    mock.lacks_float64 = True
    e = Device("mock")
    tape = e.tape()
    wide = tape.apply("astype", tape.apply("negative", np.float32([-2])), dtype="float64")
    root = tape.keep(tape.apply("sqrt", wide))
    tape.run()
    assert placement(tape.describe()) == (1, 2)
    assert root.numpy() == np.sqrt(2)


@pytest.mark.parametrize("shapes", [[(3, 4, 5), (3, 5, 2)], [(2, 3, 4, 5), (2, 1, 5, 2)]])
def test_batched_products_and_their_gradients_cross_between_the_sides(example, random, shapes):
    arrays = [random.standard_normal(shape).astype(np.float32) for shape in shapes]
    results = []
    for e in (Device("cpu"), Device(example)):
        inputs, tape = [e.tensor(array) for array in arrays], e.tape()
        loss = tape.apply("sum", tape.apply("tanh", tape.apply("matmul", *inputs)))
        kept = [tape.keep(value) for value in (loss, *tape.gradients(loss, inputs))]
        tape.run()
        tape.run()
        results.append([tensor.numpy() for tensor in kept])
    for expected, actual in zip(*results, strict=True):
        assert_near(actual, expected)


@pytest.mark.parametrize("backend", ["host_mock", "mock"])
def test_known_zeros_hold_across_segments_and_replays(backend, request, random):
    state = request.getfixturevalue(backend)
    e, (x, _, _) = with_matrices(backend, random, "xgh")
    clear = encode(("ZERO_GRAD", "g"), ("ZERO_GRAD", "h"))
    add = encode(
        product("x", "x", "g", beta=1),
        product("g", "x", "h", beta=1),
        ("ADD_INTO", "x", "g"),
    )
    for repeats in (1, 3, 1, 2, 1):
        e.run(clear)
        g = h = 0
        for _ in range(repeats):
            e.run(add)
            h = h + (g + x @ x) @ x
            g = g + x @ x + x
        assert_near(e.named("g").numpy(), g)
        assert_near(e.named("h").numpy(), h)
    # A generated kernel reads the bit from memory, but a served one is recorded for each value.
    assert state.recordings == (1 if backend == "mock" else 2)


def test_a_step_copies_only_what_changed_and_never_waits(mock, random):
    e, (x, w, _, _) = with_matrices("mock", random, "xwhy")

    def step(alpha):
        return mock.during(
            lambda: e.run(encode(product("x", "w", "h", alpha), product("h", "w", "y")))
        )

    first, second, third, patched = step(2), step(2), step(2), step(3)
    assert (first.builds, first.launches, first.recordings, first.submits) == (1, 2, 0, 1)
    assert (second.launches, second.recordings, second.replays) == (0, 1, 1)
    assert (third.recordings, third.replays, third.uploaded_bytes) == (0, 1, 0)
    assert (patched.recordings, patched.replays, patched.uploaded_bytes) == (0, 1, 4)
    assert mock.waits == 0
    assert_near(e.named("y").numpy(), 3 * x @ w @ w)
    assert (mock.waits, mock.downloaded_bytes) == (1, x.nbytes)


def test_a_recording_is_not_replayed_on_other_tensors(host_mock, random):
    e, (a, b, _, _) = with_matrices("host_mock", random, "abhy")
    for name, x in [("a", a), ("b", b)] * 3:
        e.run(encode(product(name, name, "h"), product("h", "h", "y")))
        assert_near(e.named("y").numpy(), x @ x @ x @ x)
    assert (host_mock.recordings, host_mock.replays) == (2, 4)


@pytest.mark.parametrize(("is_forbidden", "length"), [(True, 4), (False, 70)])
def test_what_cannot_be_recorded_is_launched(host_mock, is_forbidden, length):
    host_mock.serves_unrecorded = is_forbidden
    e = Device("host_mock")
    e.load(one=[[1, 0], [0, 1]], a=[[1, 2], [3, 4]], b=np.zeros((2, 2)))
    tape = encode(*[product("a", "one", "b", -1), product("b", "one", "a")] * (length // 2))
    for _ in range(4):
        e.run(tape)
    assert e.named("a").numpy().tolist() == [[1, 2], [3, 4]]
    assert (host_mock.launches, host_mock.replays) == (4 * length, 0)
    assert host_mock.recordings == (0 if is_forbidden else 1)


def test_a_result_that_is_overwritten_is_not_copied_first(host_mock, random):
    e, (x, _) = with_matrices("host_mock", random, "xy", size=64)
    assert (
        host_mock.during(lambda: e.run(encode(product("x", "x", "y")))).uploaded_bytes
        < 2 * x.nbytes
    )
    assert host_mock.during(lambda: e.run(encode(("RELU", "x", "y")))).downloaded_bytes == 0


def test_saving_a_tensor_leaves_it_on_the_device(host_mock, random, tmp_path):
    e, (x, _, _) = with_matrices("host_mock", random, "xyz")
    square, again = encode(product("x", "x", "y")), encode(product("y", "y", "z"))
    e.run(square)
    archive = Archive(e)
    archive["y"] = e.named("y")
    archive.write(tmp_path / "y.safetensors")
    assert host_mock.during(lambda: e.run(again)).uploaded_bytes == 0
    assert_near(Archive.from_path(e, tmp_path / "y.safetensors")["y"].numpy(), x @ x)


def test_held_memory_is_read_before_a_run_and_written_after_it(host_mock):
    e = Device("host_mock")
    e.load(x=[[0]], y=[[0]])
    (x, _), (y, _) = e.named("x").hold(), e.named("y").hold()
    for value in (2, 3):
        x[0], y[0] = value, 100
        e.run(encode(product("x", "x", "y", beta=1)))
        assert y[0] == 100 + value**2
    e.run(encode(("ZERO_GRAD", "y")))
    assert y[0] == 0


def test_a_bad_index_fails_its_own_call_and_changes_no_tensor(mock):
    e = Device("mock")
    table, index, out = e.tensor(np.float32([5, 6])), e.tensor([0]), e.tensor(np.float32([0]))
    tape = e.tape()
    tape.assign(out, tape.apply("take", table, index))
    tape.assign(table, tape.apply("negative", table))
    for bad in (2, -(2**40)):
        index.write([bad])
        with refused("OUT_OF_RANGE", "(take)", f"index {bad} ", "extent of 2"):
            tape.run()
        assert (table.numpy().tolist(), out.numpy()) == ([5, 6], 0)
    index.write([1])
    assert mock.during(tape.run).waits == 1
    assert (table.numpy().tolist(), out.numpy()) == ([-5, -6], 6)


@pytest.mark.parametrize(
    ("is_gpu", "setting", "kernel_limit", "size"),
    [(False, "", 0, 1), (True, "", 0, 256), (False, "16", 0, 16), (True, "", 63, 16)],
)
def test_the_group_size_suits_the_device_and_the_kernels(
    mock, monkeypatch, is_gpu, setting, kernel_limit, size
):
    mock.is_gpu, mock.kernel_group_limit = is_gpu, kernel_limit
    monkeypatch.setenv("CAPSTAN_GROUP_SIZE", setting)
    x = np.arange(1000, dtype=np.float32)
    assert (Device("mock").apply("negative", x).numpy() == -x).all()
    assert mock.group_size == size


def test_a_profile_times_each_side(example, random):
    e, _ = with_matrices(example, random, "xy", size=64)
    e.call("capstan_set_profiling", True)
    e.run(encode(product("x", "x", "y"), ("TANH", "y", "y")))
    profile = e.text("capstan_describe_profile")
    for kernel in ("Gemm", r"Map\(Tanh\)"):
        assert float(re.search(rf"([\d.]+) us  {kernel}\n", profile)[1]) > 0
