"""NumPy and DLPack, in and out."""

import array
import gc

import ml_dtypes
import numpy as np
import pytest

import capstan as cs
from checks import assert_same, numbers

X = numbers(4, 6)
NAMES = [
    "bool",
    "uint8",
    "int32",
    "int64",
    "float16",
    "float32",
    "float64",
    "complex64",
    "complex128",
]


class Subclass(np.ndarray):
    pass


LAYOUTS = {
    "fortran": np.asfortranarray(X),
    "permuted": X.reshape(4, 3, 2).transpose(1, 2, 0),
    "strided": X[::-1, 1::2],
    "broadcast": np.broadcast_to(X[0], (3, 6)),
    "big-endian": X.astype(">f4"),
    "unaligned": np.frombuffer(b"." + X.tobytes(), np.float32, offset=1),
    "field": np.array([(1, 2.5), (3, 4.5)], "i1,f4")["f1"],
    "subclass": X.view(Subclass),
    "unmasked": np.ma.array(X),
    "rank 0": X[0, 0, ...],
    "empty": X[:0],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_comes_in(layout, any_size):
    given = LAYOUTS[layout]
    expected = np.array(given, np.float32)
    assert_same(cs.asarray(given), expected)
    target = cs.empty(given.shape)
    target.write(given)
    assert_same(target, expected)


@pytest.mark.parametrize("name", NAMES)
def test_a_dtype_survives_both_ways(name):
    given = np.array([0, 1, 7]).astype(name)
    for tensor in (cs.asarray(given), cs.from_dlpack(given)):
        assert tensor.dtype is getattr(cs, name)
        for back in (np.asarray(tensor), np.from_dlpack(tensor)):
            np.testing.assert_array_equal(back, given, strict=True)


@pytest.mark.parametrize(
    ("name", "wider"),
    [("i1", cs.int32), (">i2", cs.int32), ("u2", cs.int32), ("u4", cs.int64), ("u8", cs.int64)],
)
def test_other_integers_are_widened(name, wider):
    ends = [np.iinfo(name).min, min(np.iinfo(name).max, 2**63 - 1)]
    tensor = cs.asarray(np.array(ends, name))
    assert tensor.dtype is wider and tensor.tolist() == ends


@pytest.mark.parametrize(
    "data",
    [
        np.uint64([2**63]),
        np.array(["1"]),
        np.array([None]),
        np.array([1], "datetime64[s]"),
        np.zeros(1, ml_dtypes.float8_e5m2),
        np.ma.array([1, 2], mask=[0, 1]),
        np.zeros((1,) * 9),
        [[1], [1, 2]],
        [2**70],
        None,
    ],
    ids=lambda data: type(data).__name__,
)
def test_what_would_lose_something_is_refused(data):
    with pytest.raises(cs.Error):
        cs.asarray(data)


def test_python_data_gets_the_default_dtypes():
    given = [True, [1], (1, 2.5), 1j, [], range(2), [np.ones(1)], b"a", array.array("d", [1])]
    names = "bool int64 float32 complex64 float32 int64 float64 uint8 float64"
    assert " ".join(cs.asarray(data).dtype.name for data in given) == names
    assert cs.asarray([0.1], "float64").item() == 0.1
    assert cs.asarray([cs.asarray(1.0), cs.asarray(2.0)]).tolist() == [1, 2]
    with pytest.raises(cs.Error):
        cs.asarray([300], cs.uint8)


def test_asarray_copies_only_when_it_must_or_is_told():
    x = cs.asarray(X)
    assert cs.asarray(x, cs.float32, copy=False) is x
    assert cs.asarray(x, copy=True) is not x
    for refused in (lambda: cs.asarray(X, copy=False), lambda: cs.asarray(x, cs.int32, copy=False)):
        with pytest.raises(ValueError, match="needs a copy"):
            refused()


@pytest.mark.parametrize("export", [np.asarray, np.from_dlpack])
def test_a_view_shares_memory_and_outlives_the_executor(export):
    with cs.Executor("cpu"):
        x = cs.zeros(1 << 20)
        view = export(x)[::2]
        x.numpy()[0] = 3
        x += 1
        assert float(x[0]) == 4
    del x
    gc.collect()
    cs.full(1 << 20, 9.0)
    assert view[0] == 4 and (view[1:] == 1).all()


def test_a_copy_does_not_follow_the_tensor():
    x = cs.zeros(2)
    copies = [np.array(x), x.read(), np.from_dlpack(x, copy=True), np.asarray(x, np.float64)]
    x += 1
    assert not np.any(copies)
    with pytest.raises(ValueError, match="needs a copy"):
        np.asarray(x, np.float64, copy=False)


def test_reading_into_an_array_respects_its_layout_and_shape():
    x, out = cs.asarray(X), np.zeros((6, 4), ">f8")
    x.read(out.T)
    assert (out.T == X).all()
    for wrong in (x.read, x.write):
        with pytest.raises(ValueError, match="shape"):
            wrong(out)
    with pytest.raises(ValueError, match="read-only"):
        x.read(np.broadcast_to(X, X.shape))


def test_writing_converts_tensors_and_arrays_even_while_recording():
    x = cs.zeros(2)
    with cs.Executor("cpu"):
        for source in (cs.asarray([1, 2], device=x.device), cs.asarray([3, 4]), np.float64([5, 6])):
            with cs.Tape():
                x.write(source)
            assert x.tolist() == source.tolist()


def test_bfloat16_crosses_exactly():
    given = np.array([1.5, -3e38, 2**-100], ml_dtypes.bfloat16)
    x = cs.asarray(given)
    assert x.dtype is cs.bfloat16
    np.testing.assert_array_equal(np.asarray(x), given.astype(np.float32), strict=True)
    assert np.asarray(x, ml_dtypes.bfloat16).tobytes() == given.tobytes()
    x.write(np.uint16([1, 2, 3]))
    assert x.tolist() == [1, 2, 3]
    assert cs.finfo(x).max == float(ml_dtypes.finfo(ml_dtypes.bfloat16).max)


@pytest.mark.parametrize("max_version", [None, (1, 0)])
def test_bfloat16_crosses_through_either_kind_of_capsule(max_version):
    x = cs.asarray([1.5, -2], cs.bfloat16)

    class Producer:
        __dlpack_device__ = x.__dlpack_device__

        def __dlpack__(self, **options):
            return x.__dlpack__(max_version=max_version)

    back = cs.from_dlpack(Producer())
    assert back.dtype is cs.bfloat16 and back.tolist() == [1.5, -2]


def test_numpys_functions_take_tensors():
    x = cs.asarray(X)
    assert np.all(x == X) and np.mean(x) == X.mean() and np.sin(x).shape == X.shape
    assert np.concatenate([x, x]).shape == (8, 6) and np.zeros(2, like=x).shape == (2,)
