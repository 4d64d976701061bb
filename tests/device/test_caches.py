"""Generated kernels are built once."""

import os
import re
import stat

import numpy as np
import pytest

from device_api import Device
from tape import encode


@pytest.fixture
def cache(tmp_path, monkeypatch):
    folder = tmp_path / "my {caches}" / "kernels"
    monkeypatch.setenv("CAPSTAN_CACHE_DIR", str(folder))
    return folder


def builds_and_loads(mock):
    """Of a new executor that negates."""

    def negate():
        with Device("mock") as e:
            assert e.apply("negative", np.float32([1, 2])).numpy().tolist() == [-1, -2]

    counted = mock.during(negate)
    return counted.builds, counted.loads


def test_plans_share_kernels_and_printing_builds_none(mock):
    e = Device("mock")
    x = e.tensor(np.float32([1, 2]))
    tapes = [e.tape(), e.tape()]
    for tape in tapes:
        tape.keep(tape.apply("negative", x))
        tape.describe()
    assert mock.builds == 0
    for tape in tapes:
        tape.run()
    assert mock.builds == 1


def test_a_binary_is_kept_for_the_same_driver(mock, cache):
    assert [builds_and_loads(mock) for _ in range(2)] == [(1, 0), (0, 1)]
    assert stat.S_IMODE(cache.stat().st_mode) == 0o700
    mock.driver = 2
    assert builds_and_loads(mock) == (1, 0)
    assert [path.suffix for path in cache.iterdir()] == [".kernels"] * 2


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-1],
        lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
    ],
)
def test_a_damaged_file_is_replaced(mock, cache, damage):
    builds_and_loads(mock)
    (path,) = cache.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert [builds_and_loads(mock) for _ in range(2)] == [(1, 0), (0, 1)]


def test_a_binary_that_the_driver_refuses_is_built_again(mock, cache):
    builds_and_loads(mock)
    mock.refuses_binaries = True
    assert builds_and_loads(mock) == (1, 0)


def test_a_folder_that_others_can_write_to_is_not_used(mock, cache):
    builds_and_loads(mock)
    cache.chmod(0o777)
    assert builds_and_loads(mock) == (1, 0)


def test_files_are_private_whatever_the_folder_and_the_umask(mock, cache):
    cache.mkdir(0o755, parents=True)
    umask = os.umask(0)
    try:
        builds_and_loads(mock)
    finally:
        os.umask(umask)
    assert [stat.S_IMODE(path.stat().st_mode) for path in cache.iterdir()] == [0o600]


def test_names_reach_neither_kernels_nor_the_cache(mock, cache):
    def add(a, b):
        with Device("mock") as e:
            e.load(**{a: [1, 2], b: [10, 20]})
            e.run(encode(("ADD", a, b, a)))
            assert e.named(a).numpy().tolist() == [11, 22]

    odd = ['*/ marker"\n#error {0} %n', "../../marker"]
    assert mock.during(lambda: add(*odd)).builds == 1
    (path,) = (path for path in cache.parents[1].rglob("*") if path.is_file())
    assert re.fullmatch(r"[0-9a-f]{16}", path.stem)
    assert b"__kernel" in path.read_bytes()  # it holds the source
    assert b"marker" not in path.read_bytes()
    assert mock.during(lambda: add("a", "b")).builds == 0


def test_a_folder_that_cannot_be_made_is_no_error(mock, cache):
    cache.parent.write_text("a file")
    assert [builds_and_loads(mock) for _ in range(2)] == [(1, 0), (1, 0)]


def test_the_oldest_files_go_when_the_cache_is_full(mock, cache):
    cache.mkdir(0o700, parents=True)
    for age, name in enumerate(["new.kernels", "old.kernels", "not ours.txt"]):
        with (cache / name).open("wb") as file:
            file.truncate(200 << 20)
        os.utime(cache / name, (1e9 - age, 1e9 - age))
    builds_and_loads(mock)
    assert {"new", "old", "not ours"} & {path.stem for path in cache.iterdir()} == {
        "new",
        "not ours",
    }
    assert builds_and_loads(mock) == (0, 1)


@pytest.mark.parametrize(("setting", "is_gpu", "files"), [("", 1, 1), ("", 0, 0), ("off", 1, 0)])
def test_by_default_a_gpu_uses_the_users_cache(mock, tmp_path, monkeypatch, setting, is_gpu, files):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("CAPSTAN_CACHE_DIR", setting)
    mock.is_gpu = is_gpu
    builds_and_loads(mock)
    assert len(list(tmp_path.glob("capstan/*"))) == files
