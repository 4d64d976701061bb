"""Archives, and files that pass both ways with the safetensors package."""

import json
import os
import struct

import numpy as np
import pytest
import safetensors
import safetensors.numpy

from capstan_ctypes import DTYPES, numpy_dtype
from checks import assert_same_bits, refused
from model_api import Archive

CODES = {"float32": "F32", "float64": "F64", "complex64": "C64", "int32": "I32", "int64": "I64"}
CODES |= {"uint8": "U8", "bool": "BOOL", "float16": "F16", "bfloat16": "BF16"}
SHAPES = [(), (0,), (3,), (2, 0, 3), (3, 5), (1, 2, 1, 2, 1, 2, 1, 3)]
TEXTS = [
    *(
        "",
        " ",
        "gewicht.größe",
        "重み",
        "🙂",
        'say "hi"',
        "back\\slash",
        "a,b",
        "new\nline\t\x01",
    ),
    *("../../up", "/absolute", "%s%n", "{}{0}", "$(true)", "dtype", "__metadata", "x" * 5000),
]


def every_kind(random):
    """Random bits, so NaNs and denormals are among them."""
    arrays = {}
    for name in CODES:
        for i, shape in enumerate(SHAPES):
            dtype = numpy_dtype(name)
            size = int(np.prod(shape)) * dtype.itemsize
            bits = random.integers(2 if name == "bool" else 256, size=size, dtype=np.uint8)
            arrays[f"{i}.{name}"] = bits.view(dtype).reshape(shape)
    return arrays


def read_by_package(path):
    dtypes = {code: numpy_dtype(name) for name, code in CODES.items()}
    return {
        name: np.frombuffer(view["data"], dtypes[view["dtype"]]).reshape(view["shape"])
        for name, view in safetensors.deserialize(path.read_bytes())
    }


def metadata_by_package(path):
    with safetensors.safe_open(path, "numpy") as file:
        return file.metadata() or {}


def from_path(e, path):
    return Archive.from_path(e, path)


def from_memory(e, path):
    """At an odd address, and overwritten once it has been read."""
    data = np.frombuffer(b"?" + path.read_bytes(), np.uint8).copy()[1:]
    archive = Archive.from_bytes(e, data)
    data[:] = 0
    return archive


def from_inside_a_bundle(e, path):
    data = path.read_bytes()
    path.write_bytes(b"before" * 1001 + data + b"after")
    with path.open("rb", buffering=0) as file:
        file.seek(3)
        archive = Archive.from_descriptor(e, file.fileno(), 6006, len(data))
        assert file.read(3) == b"ore"
    return archive


@pytest.fixture
def path(tmp_path):
    return tmp_path / "modèle 模型.safetensors"


@pytest.mark.parametrize("read", [from_path, from_memory, from_inside_a_bundle])
def test_reading_every_dtype_and_shape(e, random, path, read):
    arrays = every_kind(random)
    safetensors.numpy.save_file(arrays, path)
    archive = read(e, path)
    path.write_bytes(b"")
    assert_same_bits(archive.arrays(), arrays)


def test_writing_every_dtype_and_shape_aligned(e, random, path):
    arrays = every_kind(random)
    Archive.of(e, arrays).write(path)
    assert_same_bits(read_by_package(path), arrays)
    data = path.read_bytes()
    start = 8 + struct.unpack_from("<Q", data)[0]
    header = json.loads(data[8:start])
    for name, array in arrays.items():
        assert (start + header[name]["data_offsets"][0]) % array.itemsize == 0, name


def test_complex128_has_no_place_in_the_format(e, path):
    assert set(DTYPES) - CODES.keys() == {"complex128"}
    with refused("DTYPE", "wave", "complex128"):
        Archive.of(e, {"wave": np.ones(2, np.complex128)}).write(path)
    assert not list(path.parent.iterdir())


def test_a_large_tensor_passes_both_ways(e, random, path):
    arrays = {"big": random.random(5_000_001, np.float32)}
    Archive.of(e, arrays).write(path)
    assert_same_bits(safetensors.numpy.load_file(path), arrays)
    assert_same_bits(Archive.from_path(e, path).arrays(), arrays)


@pytest.mark.parametrize(
    ("dtype", "bits", "value"), [("bfloat16", 0x3FC0, 1.5), ("float16", 0x0001, 2.0**-24)]
)
def test_half_precision_values(e, dtype, bits, value):
    data = safetensors.numpy.save({"w": np.uint16([bits]).view(numpy_dtype(dtype))})
    assert e.apply("astype", Archive.from_bytes(e, data)["w"], dtype="float32").numpy() == [value]


@pytest.mark.parametrize("metadata", [None, {}, {"format": "pt"}, {t: t for t in TEXTS}])
@pytest.mark.parametrize("arrays", [{}, {"w": np.ones(2, np.float32)}], ids=["bare", "tensor"])
def test_metadata_survives_saving_again(e, path, metadata, arrays):
    header = {"w": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}} if arrays else {}
    text = json.dumps(header | ({} if metadata is None else {"__metadata__": metadata})).encode()
    data = b"".join([struct.pack("<Q", len(text)), text, *(a.tobytes() for a in arrays.values())])
    archive = Archive.from_bytes(e, data)
    assert archive.metadata() == (metadata or {})
    archive.write(path)
    assert metadata_by_package(path) == (metadata or {})
    assert_same_bits(read_by_package(path), arrays)


def test_setting_replacing_and_removing_metadata(e, path):
    archive = Archive(e)
    for key, value in [("a", "1"), ("b", "2"), ("a", "ü"), ("b", None), ("c", None), ("d", "")]:
        archive.set_metadata(key, value)
    archive.write(path)
    assert archive.metadata() == metadata_by_package(path) == {"a": "ü", "d": ""}


def test_names_are_plain_data(e, path):
    arrays = {name: np.array([i], np.int32) for i, name in enumerate(TEXTS)}
    assert_same_bits(Archive.from_bytes(e, safetensors.numpy.save(arrays)).arrays(), arrays)
    Archive.of(e, arrays).write(path)
    assert_same_bits(read_by_package(path), arrays)
    assert list(path.parent.iterdir()) == [path]


def test_text_that_the_format_cannot_hold_is_refused(e):
    archive, tensor = Archive(e), e.tensor([1])
    for name in ("__metadata__", b"caf\xe9"):
        with refused("INVALID_ARGUMENT"):
            archive[name] = tensor
    for pair in ((b"\xff", "v"), ("k", b"\xc3")):
        with refused("INVALID_ARGUMENT", "UTF-8"):
            archive.set_metadata(*pair)
    assert (archive.names(), archive.metadata()) == ([], {})


def test_an_archive_shares_its_tensors_and_keeps_them_alive(e):
    archive, tensor = Archive.of(e, {"w": np.zeros(5)}), e.tensor([1, 2])
    archive["w"] = tensor
    tensor.write([3, 4])
    tensor.free()
    got = archive["w"]
    with refused("UNKNOWN_TENSOR", "nothing"):
        archive["nothing"]
    archive.free()
    assert got.numpy().tolist() == [3, 4]


def test_the_same_archive_gives_the_same_bytes(e, random, path):
    arrays = every_kind(random)
    Archive.of(e, arrays).write(path)
    first = path.read_bytes()
    Archive.from_path(e, path).write(path)
    assert path.read_bytes() == first


def test_files_that_cannot_be_read(e, path):
    with refused("IO", str(path), "No such file"):
        Archive.from_path(e, path)
    with refused("IO", str(path.parent)):
        Archive.from_path(e, path.parent)
    Archive.of(e, {"w": np.ones(100)}).write(path)
    size = path.stat().st_size
    with path.open("ab") as write_only, refused("IO"):
        Archive.from_descriptor(e, write_only.fileno(), 0, size)
    with refused("IO"):
        Archive.from_descriptor(e, -1, 0, size)
    os.truncate(path, size - 1)
    with path.open("rb") as file:
        for offset, length in ((0, size), (size, size), (0, 2**62), (2**63 - 1, size)):
            with refused("IO"):
                Archive.from_descriptor(e, file.fileno(), offset, length)
        for offset, length in ((-1, size), (0, -1)):
            with refused("INVALID_ARGUMENT"):
                Archive.from_descriptor(e, file.fileno(), offset, length)
