"""What is particular to Windows. It runs in a Python for Windows."""

import ctypes
import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from capstan_ctypes import PROTOTYPES, CapstanError, Executor, load

LIBRARY = Path(os.environ["CAPSTAN_LIBRARY"])
PLUGIN = LIBRARY.with_name("capstan_backend_opencl.dll")
NAME = "模型 é 😀"  # in no ANSI code page


@pytest.fixture
def e():
    with Executor(CAPSTAN_BACKEND="cpu") as opened:
        yield opened


def save(e, path, values=(1, 2)):
    archive = e.create("capstan_archive_create")
    e.call("capstan_archive_put", archive, "w", e.tensor(np.float32(values)))
    e.call("capstan_archive_write", archive, path)


def weights_in(e, source, *arguments):
    archive = e.create(f"capstan_archive_read_{source}", *arguments)
    return e.create_tensor("capstan_archive_get", archive, "w").numpy().tolist()


def run_alone(program, *arguments, **environment):
    """In a process that has not loaded the library."""
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)
    command = [sys.executable, "-B", "-c", program, *map(str, arguments)]
    finished = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=600
    )
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


@pytest.mark.parametrize("name", ["capstan.dll", "cuda_executor.dll"])
def test_the_api_is_exported(name):
    library = ctypes.CDLL(str(LIBRARY.with_name(name)))
    assert [function for function in PROTOTYPES if not hasattr(library, function)] == []


@pytest.mark.parametrize("separator", ["\\", "/"])
def test_a_path_is_utf8(e, tmp_path, separator):
    folder = tmp_path / NAME
    folder.mkdir()
    path = str(folder / f"{NAME}.safetensors").replace("\\", separator)
    for values in ([1, 2], [10, 13, 26]):
        save(e, path, values)
        assert weights_in(e, "path", path) == values
    assert [file.name for file in folder.iterdir()] == [f"{NAME}.safetensors"]


def test_a_relative_path_and_a_matrix_market_file(e, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    e.call("capstan_tensor_write_matrix_market", e.tensor(np.eye(2)), NAME, 0, 0)
    assert (tmp_path / NAME).read_bytes().startswith(b"%%MatrixMarket")
    read = e.create_tensor("capstan_tensor_read_matrix_market", NAME)
    assert read.numpy().tolist() == [[1, 0], [0, 1]]


def test_a_path_may_be_longer_than_260_characters(e, tmp_path):
    folder = tmp_path.joinpath(*["f" * 100] * 3)
    Path(rf"\\?\{folder}").mkdir(parents=True)
    save(e, folder / "w")
    assert weights_in(e, "path", folder / "w") == [1, 2]


def test_bad_paths_are_refused_with_the_cause(e, tmp_path):
    for path, status, cause in (
        (tmp_path, "IO", "not a regular file"),
        ("NUL", "IO", "not a regular file"),
        (tmp_path / "missing" / NAME, "IO", "(error 3)"),
        (b"\xff", "INVALID_ARGUMENT", "not valid UTF-8"),
    ):
        for use in (save, lambda e, path: weights_in(e, "path", path)):
            with pytest.raises(CapstanError) as caught:
                use(e, path)
            assert caught.value.status == status
            assert cause in caught.value.message
    assert list(tmp_path.iterdir()) == []


def test_a_file_that_is_in_use_is_kept(e, tmp_path):
    path = tmp_path / "w"
    save(e, path)
    with path.open("rb"), pytest.raises(CapstanError, match="cannot replace the file"):
        save(e, path, [3])
    assert list(tmp_path.iterdir()) == [path]
    assert weights_in(e, "path", path) == [1, 2]


def test_a_descriptor_is_read_from_an_offset_and_stays_where_it_was(e, tmp_path):
    path, runtime = tmp_path / "w", ctypes.cdll.msvcrt
    save(e, path)
    whole = path.read_bytes()
    path.write_bytes(b"before" + whole + b"after")
    descriptor = runtime._wopen(str(path), os.O_RDONLY | os.O_BINARY)
    runtime._lseek(descriptor, 2, os.SEEK_SET)
    assert weights_in(e, "descriptor", descriptor, 6, len(whole)) == [1, 2]
    assert runtime._tell(descriptor) == 2
    assert runtime._close(descriptor) == 0
    with pytest.raises(CapstanError, match="is not open"):
        weights_in(e, "descriptor", descriptor, 6, len(whole))


def test_a_plug_in_that_is_missing_or_damaged_is_named(tmp_path):
    path = tmp_path / f"{NAME}.dll"
    with pytest.raises(CapstanError, match="no such file"):
        load().call("capstan_load_backend", path)
    path.write_bytes(b"not a library")
    with pytest.raises(CapstanError, match="cannot be loaded"):
        load().call("capstan_load_backend", path)


def test_the_plug_in_and_its_cache_may_lie_in_any_folder(tmp_path):
    folder = tmp_path / NAME
    folder.mkdir()
    for library in (LIBRARY, PLUGIN):
        shutil.copy(library, folder)
    program = """
from capstan_ctypes import Executor, load
with Executor(CAPSTAN_BACKEND="opencl", CAPSTAN_FALLBACK="0") as e:
    assert e.apply("negative", e.tensor([1, 2], "float32")).numpy().tolist() == [-1, -2]
print(load().text("capstan_describe_backends"))"""
    settings = {"CAPSTAN_LIBRARY": folder / LIBRARY.name, "CAPSTAN_CACHE_DIR": folder / "a" / NAME}
    backends = json.loads(run_alone(program, **{k: str(v) for k, v in settings.items()}))
    assert str(folder / PLUGIN.name) in [backend.get("path") for backend in backends]
    assert [file.suffix for file in settings["CAPSTAN_CACHE_DIR"].iterdir()] == [".kernels"]


def test_threads_may_end_with_a_long_message_outstanding():
    messages = []

    def fail_to_compile(e):
        try:
            e.create("capstan_module_compile", "kernel void f() { first; second; }")
        except CapstanError as error:
            messages.append(error.message)

    with Executor(CAPSTAN_BACKEND="opencl") as e:
        for _ in range(3):
            thread = threading.Thread(target=fail_to_compile, args=[e])
            thread.start()
            thread.join()
    assert ["first" in message and "second" in message for message in messages] == [True] * 3


def test_a_host_may_unload_the_library_and_exit_while_workers_live():
    program = """
import _ctypes, time
import numpy as np
from capstan_ctypes import Executor, load
e = Executor(CAPSTAN_BACKEND="cpu", CAPSTAN_THREADS="3")
x = e.tensor(np.ones((512, 512), "float32"))
for _ in range(20):
    y = e.apply("matmul", x, x)
print(y.numpy().sum() == 512**3)
_ctypes.FreeLibrary(load().raw._handle)
time.sleep(0.1)"""
    assert run_alone(program) == "True\n"
