"""A save replaces the file in one step, or leaves it as it was."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import keep_saving
from capstan_ctypes import Executor
from checks import refused
from model_api import Archive
from processes import start_python


def number_of_whole_checkpoint(path):
    with Executor() as e:
        archive = Archive.from_path(e, path)
        number, arrays = int(archive.metadata()["number"]), archive.arrays()
    assert arrays.keys() == {"weight", "bias"}
    assert all(np.all(array == number) for array in arrays.values())
    return number


@pytest.mark.parametrize("delay", [0, 0.001, 0.002, 0.003, 0.005, 0.008])
def test_a_kill_during_a_save_leaves_a_whole_checkpoint(tmp_path, delay):
    path = tmp_path / "checkpoint"
    with start_python(keep_saving.__file__, path) as child:
        try:
            assert child.stdout.readline() == "1\n"
            time.sleep(delay)
        finally:
            child.kill()
        finished = 1 + len(child.stdout.readlines())
    assert number_of_whole_checkpoint(path) in (finished, finished + 1)


def test_a_reader_never_sees_half_a_file(tmp_path):
    path, seen = tmp_path / "checkpoint", set()
    with start_python(keep_saving.__file__, path) as child:
        try:
            assert child.stdout.readline() == "1\n"
            while len(seen) < 10:
                assert child.poll() is None
                seen.add(number_of_whole_checkpoint(path))
        finally:
            child.kill()


def test_running_out_of_room_keeps_the_old_file_and_no_other(tmp_path):
    path = tmp_path / "checkpoint"
    path.write_text("old")
    with start_python(keep_saving.__file__, path, 100_000) as child:
        try:
            line = child.stdout.readline()
        finally:
            child.kill()
    assert line.startswith("IO: ")
    assert "File too large" in line
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_writers_that_race_leave_one_whole_file(tmp_path):
    path = tmp_path / "checkpoint"

    def save(number):
        with Executor() as e:
            array = np.full(100_000, number)
            archive = Archive.of(e, {"weight": array, "bias": array})
            archive.set_metadata("number", str(number))
            for _ in range(5):
                archive.write(path)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(save, range(4)))
    assert number_of_whole_checkpoint(path) in range(4)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["missing/new", "file/new", "folder", "n" * 300])
def test_an_unwritable_path_is_named_and_nothing_is_left(e, tmp_path, name):
    (tmp_path / "file").write_text("old")
    (tmp_path / "folder").mkdir()
    with refused("IO", str(tmp_path / name[:20])):
        Archive.of(e, {"w": np.ones(3)}).write(tmp_path / name)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["file", "folder"]


@pytest.mark.parametrize("name", ["relative", "n" * 255], ids=["relative", "longest"])
def test_a_bare_name_is_saved_with_ordinary_permissions(e, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    Archive(e).write(name)
    (tmp_path / "ordinary").touch()
    assert (tmp_path / name).stat().st_mode == (tmp_path / "ordinary").stat().st_mode


def test_a_symbolic_link_is_followed(e, tmp_path):
    (tmp_path / "real").write_text("old")
    (tmp_path / "link").symlink_to("real")
    Archive.of(e, {"w": np.ones(3)}).write(tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert Archive.from_path(e, tmp_path / "real").names() == ["w"]


def test_a_private_file_stays_private(e, tmp_path):
    (tmp_path / "private").touch(0o600)
    Archive(e).write(tmp_path / "private")
    assert (tmp_path / "private").stat().st_mode & 0o777 == 0o600
