"""A damaged safetensors file is refused, with the cause. Odd but valid ones are read."""

import json
import struct

import numpy as np
import pytest
import safetensors.numpy

from capstan_ctypes import CONSTANTS, CapstanError
from checks import assert_same_bits, refused
from model_api import Archive

MALFORMED, LIMIT = "MALFORMED_FILE", "LIMIT_EXCEEDED"


def file_of(header, data=8):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + (bytes(data) if isinstance(data, int) else data)


def entry(shape=(2,), offsets=(0, 8), dtype="F32"):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


def one(data=8, **fields):
    return file_of({"culprit": entry(**fields)}, data)


def without(field):
    return file_of({"culprit": {k: v for k, v in entry().items() if k != field}})


def second_at(offsets, data):
    return file_of({"fine": entry(), "culprit": entry(offsets=offsets)}, data)


ENTRY = json.dumps(entry()).encode()
DEEP = 1_000_000

# The file, the status, and words that the message must have.
DAMAGED = {
    "header-length-past-the-end": (struct.pack("<Q", 1000) + b"{}", MALFORMED, "header"),
    "header-length-2^63": (struct.pack("<Q", 2**63) + b"{}", MALFORMED, "header"),
    "header-length-wraps": (struct.pack("<Q", 2**64 - 8) + b"{}", MALFORMED, "header"),
    "header-length-0": (file_of(b""), MALFORMED, "header"),
    "zip-file": (b"PK\x03\x04" + bytes(range(100)), MALFORMED, "zip file"),
    "git-lfs-pointer": (b"version https://git-lfs.github.com/spec/v1\n", MALFORMED, "git lfs pull"),
    "not-json": (file_of(b"hello"), MALFORMED, "JSON"),
    "unfinished-json": (file_of(b'{"w": ' + ENTRY), MALFORMED, "JSON"),
    "text-after-json": (file_of(b'{"w": ' + ENTRY + b"} x"), MALFORMED, "JSON"),
    "bad-utf-8": (file_of(b'{"\xff": ' + ENTRY + b"}"), MALFORMED, "JSON"),
    "lone-surrogate": (file_of(b'{"\\ud800": ' + ENTRY + b"}"), MALFORMED, "JSON"),
    "header-is-a-list": (file_of([], 0), MALFORMED, "header"),
    "header-is-null": (file_of(None, 0), MALFORMED, "header"),
    "deep-lists": (file_of(b'{"w":' + b"[" * DEEP + b"]" * DEEP + b"}"), MALFORMED, "nest"),
    "deep-objects": (file_of(b'{"w":' * DEEP + b"1" + b"}" * DEEP), MALFORMED, "nest"),
    "same-name": (file_of(b'{"culprit":%s,"culprit":%s}' % (ENTRY, ENTRY)), MALFORMED, "culprit"),
    "entry-is-a-number": (file_of({"culprit": 3}), MALFORMED, "culprit"),
    "no-dtype": (without("dtype"), MALFORMED, "culprit", "dtype"),
    "no-shape": (without("shape"), MALFORMED, "culprit", "shape"),
    "no-offsets": (without("data_offsets"), MALFORMED, "culprit", "offsets"),
    "dtype-is-a-number": (one(dtype=4), MALFORMED, "culprit", "dtype"),
    "dtype-unknown": (one(dtype="F33"), "DTYPE", "culprit", "F33"),
    "dtype-unsupported": (one(dtype="I16", shape=[4]), "DTYPE", "culprit", "I16"),
    "shape-is-a-number": (one(shape=2), MALFORMED, "culprit", "shape"),
    "extent-negative": (one(shape=[-1, -2]), MALFORMED, "culprit", "shape"),
    "extent-fraction": (one(shape=[2.5]), MALFORMED, "culprit", "shape"),
    "extent-text": (one(shape=["2"]), MALFORMED, "culprit", "shape"),
    "extent-2^64": (one(shape=[2**64 + 2]), MALFORMED, "culprit", "shape"),
    "elements-wrap": (one(shape=[2**62 + 1, 2, 2], dtype="F16"), MALFORMED, "culprit"),
    "elements-wrap-to-0": (one(0, shape=[2**32, 2**32], offsets=[0, 0]), MALFORMED, "culprit"),
    "huge-but-empty": (one(0, shape=[2**40, 0], offsets=[0, 0]), LIMIT, "culprit"),
    "rank-9": (one(shape=[1] * 8 + [2]), LIMIT, "culprit"),
    "8-gigabytes": (one(shape=[2**31 - 1], offsets=[0, 2**33 - 4]), MALFORMED, "truncated"),
    "too-few-bytes": (one(shape=[3]), MALFORMED, "culprit", "shape", "8 bytes"),
    "too-many-bytes": (one(shape=[1]), MALFORMED, "culprit", "shape", "8 bytes"),
    "one-offset": (one(offsets=[0]), MALFORMED, "culprit", "offsets"),
    "three-offsets": (one(offsets=[0, 8, 8]), MALFORMED, "culprit", "offsets"),
    "offsets-reversed": (one(offsets=[8, 0]), MALFORMED, "culprit"),
    "offset-negative": (one(offsets=[-8, 0]), MALFORMED, "culprit"),
    "offsets-wrap": (one(offsets=[2**64 - 4, 4]), MALFORMED, "culprit"),
    "offsets-past-the-end": (second_at([8, 16], 12), MALFORMED, "culprit"),
    "overlap": (second_at([4, 12], 12), MALFORMED, "culprit", "overlap"),
    "same-bytes": (second_at([0, 8], 8), MALFORMED, "overlap"),
    "gap": (second_at([12, 20], 20), MALFORMED, "culprit", "gap"),
    "gap-at-the-start": (one(12, offsets=[4, 12]), MALFORMED, "culprit", "gap"),
    "bytes-left-over": (one(9), MALFORMED, "bytes"),
    "metadata-is-a-list": (file_of({"__metadata__": []}, 0), MALFORMED, "metadata"),
    "metadata-number": (file_of({"__metadata__": {"epoch": 3}}, 0), MALFORMED, "metadata"),
}

ODD = {
    "unpadded": file_of(b'{"w":%s}' % ENTRY),
    "padded": file_of(b'{"w":%s}' % ENTRY + b" " * 1001),
    "indented": file_of(json.dumps({"w": entry()}, indent=2).replace("\n", "\r\n").encode()),
    "escaped": file_of(b'{"\\u0077":%s}' % ENTRY),
    "fields-reordered": file_of({"w": dict(reversed(entry().items()))}),
    "unknown-field": file_of({"w": entry() | {"note": "hi"}}),
    "null-metadata": file_of({"w": entry(), "__metadata__": None}),
}


@pytest.fixture(params=["memory", "path"])
def read(request, e, tmp_path):
    def from_path(data):
        (tmp_path / "file").write_bytes(data)
        return Archive.from_path(e, tmp_path / "file")

    return from_path if request.param == "path" else lambda data: Archive.from_bytes(e, data)


def sample_file():
    arrays = {"a": np.ones((2, 3), np.float32), "b": np.arange(3), "c": np.ones(5, np.uint8)}
    return safetensors.numpy.save(arrays, {"format": "pt"})


@pytest.mark.parametrize("name", DAMAGED)
def test_the_cause_is_named(read, name):
    data, *expected = DAMAGED[name]
    with refused(*expected):
        read(data)


@pytest.mark.parametrize("name", ODD)
def test_odd_but_valid_headers(read, name):
    assert_same_bits(read(ODD[name]).arrays(), safetensors.numpy.load(ODD[name]))


def test_truncation_at_every_byte(read):
    data = sample_file()
    for size in range(len(data)):
        with refused(MALFORMED):
            read(data[:size])


def test_a_header_beyond_the_limit_is_not_read(e, tmp_path):
    size = CONSTANTS["MAX_HEADER_BYTES"] + 1
    with (tmp_path / "sparse").open("wb") as file:
        file.write(struct.pack("<Q", size))
        file.truncate(8 + size)
    with refused(LIMIT, "header"):
        Archive.from_path(e, tmp_path / "sparse")


def test_a_nul_does_not_cut_a_name_short(e):
    archive = Archive.from_bytes(e, file_of({"a\0b": entry()}))
    assert archive.names() == ["a\0b"]
    with refused("UNKNOWN_TENSOR"):
        archive["a"]


def test_any_non_zero_byte_is_true(e):
    flags = Archive.from_bytes(e, one(b"\0\1\2\xff", dtype="BOOL", shape=[4], offsets=[0, 4]))
    assert flags["culprit"].numpy().view(np.uint8).tolist() == [0, 1, 1, 1]


def test_random_damage_is_judged_as_the_package_judges_it(e, random):
    original, verdicts = sample_file(), set()
    header_end = 8 + struct.unpack_from("<Q", original)[0]
    for _ in range(3000):
        data = bytearray(original)
        data[random.integers(header_end)] = random.choice(list(b'0123456789-.e"[]{},: F\\\xff'))
        try:
            expected = safetensors.numpy.load(bytes(data))
        except safetensors.SafetensorError:
            expected = None
        try:
            arrays = Archive.from_bytes(e, bytes(data)).arrays()
        except CapstanError as error:
            assert expected is None, (data, error)
            assert error.status in (MALFORMED, LIMIT, "DTYPE"), data
        else:
            assert expected is not None, data
            assert_same_bits(arrays, expected)
        verdicts.add(expected is None)
    assert verdicts == {False, True}
