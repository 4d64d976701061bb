import os

import pytest

import mocks
from capstan_ctypes import CapstanError, load
from device_api import LIBRARY, backends


@pytest.fixture(autouse=True)
def _fresh_start(monkeypatch):
    for name in [name for name in os.environ if name.startswith("CAPSTAN_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("CAPSTAN_LIBRARY", str(LIBRARY))
    monkeypatch.setenv("CAPSTAN_CACHE_DIR", "off")
    monkeypatch.setenv("CAPSTAN_POISON", "1")
    yield
    load().call("capstan_shut_down")


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("plug-ins")


@pytest.fixture(scope="session")
def example(folder):
    return mocks.build(mocks.EXAMPLE_SOURCE, folder / "libcapstan_backend_example.so")


@pytest.fixture(scope="session")
def opencl():
    try:
        load().call("capstan_load_backend", "opencl")
    except CapstanError as error:
        pytest.skip(error.message)
    return "opencl"


@pytest.fixture(scope="session")
def _wrapped_opencl(opencl, folder):
    return mocks.wrap(backends()[opencl]["path"], "mock", folder)


@pytest.fixture(scope="session")
def _wrapped_example(example, folder):
    return mocks.wrap(example, "host_mock", folder)


def use_mock(state):
    load().call("capstan_load_backend", state.path)
    yield state
    load().call("capstan_shut_down")
    leaked = state.live_objects
    state.reset()
    assert leaked == 0


@pytest.fixture
def mock(_wrapped_opencl):
    """Wraps the OpenCL plug-in."""
    yield from use_mock(_wrapped_opencl)


@pytest.fixture
def host_mock(_wrapped_example):
    """Wraps the example plug-in, so it has no kernels to build."""
    yield from use_mock(_wrapped_example)
