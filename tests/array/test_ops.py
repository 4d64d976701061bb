"""Each op in the library's table against its reference."""

import itertools

import numpy as np
import pytest

import views
from capstan_ctypes import Executor
from checks import assert_close, assert_identical, refused
from dtypes import EVERY, REALS
from running import eager, gradients, record, recorded
from spec import LARGE, X, uses_of
from specs import OPS, SPECS

every_op = pytest.mark.parametrize("name", OPS)
MIXING = [n for n, spec in SPECS.items() if sum(isinstance(x, X) for x in spec.cases[0].inputs) > 1]


def assert_results(name, use, results, expected, how):
    context = f"{name} {use} {how}"
    assert [y.dtype.name for y in results] == [dtype for dtype, _ in expected], context
    for y, (_, values) in zip(results, expected, strict=True):
        assert_close(y, values, SPECS[name].tolerance, SPECS[name].cancels, context)


def test_specs_cover_the_table_and_every_operand():
    assert SPECS.keys() == OPS.keys()
    for name, op in OPS.items():
        cases = SPECS[name].cases
        named = {attribute for case in cases for attribute in case.attributes}
        assert named == {p["name"] for p in op["ints"] + op["floats"]}, name
        for i in range(len(op["inputs"])):
            assert any(i < len(c.inputs) and c.inputs[i] is not None for c in cases), name


def test_the_table_is_ordered_and_documented():
    codes = [op["code"] for op in OPS.values()]
    assert codes == sorted(set(codes))
    assert codes[0] >= 3000
    assert all(op["doc"] and op["results"] for op in OPS.values())


@every_op
def test_eager_on_each_instruction_set(name, targets):
    for use in uses_of(SPECS[name]):
        expected = SPECS[name].expected(use)
        for target, executor in targets.items():
            assert_results(name, use, eager(executor, name, use), expected, target)


@every_op
def test_recorded_on_tensors_and_views(name, executor):
    for use in uses_of(SPECS[name]):
        expected = SPECS[name].expected(use)
        for view in (views.plain, views.permuted, views.inset, views.strided):
            assert_results(name, use, recorded(executor, name, use, view), expected, view.__name__)


@every_op
def test_recorded_on_broadcast_views(name, executor):
    for given, axis in itertools.product(uses_of(SPECS[name]), (0, -1)):
        use = views.repeated(given, axis)
        results = recorded(executor, name, use, views.broadcast)
        assert_results(name, use, results, SPECS[name].expected(use), f"repeated on axis {axis}")


@every_op
def test_other_dtypes_are_refused(name, executor):
    spec = SPECS[name]
    for dtype in EVERY:
        use = spec.cases[0].make(dtype)
        if dtype in spec.takes:
            _, _, values = record(executor, name, use)
            assert [(y.dtype, y.shape) for y in values] == [
                (result, y.shape) for result, y in spec.expected(use)
            ]
            continue
        for run in (eager, record):
            with refused("DTYPE", name):
                run(executor, name, use)


@pytest.mark.parametrize("name", [name for name in MIXING if name != "clip"])
def test_mixed_dtypes_are_promoted(name, executor):
    spec = SPECS[name]
    for first, later in itertools.permutations(spec.takes, 2):
        use = spec.cases[0].make(first, later)
        if "float16" in first or "float16" in later:
            with refused("DTYPE"):
                eager(executor, name, use)
        else:
            assert_results(name, use, eager(executor, name, use), spec.expected(use), "eager")


def test_clip_keeps_the_dtype_of_x(executor):
    y = executor.apply("clip", np.float32([-3, 0.5, 3]), np.int64(-1), np.float64(2))
    assert_identical(y.numpy(), np.float32([-1, 0.5, 2]))
    y = executor.apply("clip", np.uint8([0, 9, 255]), np.int32(-5), np.int64(200))
    assert_identical(y.numpy(), np.uint8([0, 9, 200]))
    with refused("DTYPE"):
        executor.apply("clip", np.int32([1]), np.float32(0.5))


def test_a_boolean_takes_the_other_operands_dtype(executor):
    for dtype in SPECS["add"].takes:
        y = executor.apply("add", np.array([True, False]), np.array([2, 3], dtype))
        assert_identical(y.numpy(), np.array([3, 3], dtype))


def on_threads(count, run, name, use):
    """A new executor shares its first plans among its threads, before it has timed them."""
    with Executor(CAPSTAN_THREADS=count) as executor:
        return run(executor, name, use)


@pytest.mark.parametrize("name", [n for n in OPS if any(c.size >= LARGE for c in SPECS[n].cases)])
def test_bits_do_not_depend_on_the_thread_count(name):
    spec = SPECS[name]
    cases = [case for case in spec.cases if case.size >= LARGE]
    dtypes = [dtype for dtype in (*REALS, "int32") if dtype in spec.takes]
    for case, dtype in itertools.product(cases, dtypes):
        use = case.make(dtype)
        for run in [eager, gradients] if dtype in REALS and use.typed else [eager]:
            alone, *shared = (on_threads(count, run, name, use) for count in "123")
            for results in shared:
                for y, expected in zip(results, alone, strict=True):
                    assert_identical(y, expected, f"{name} {use} {run.__name__}")
