import pytest

from capstan_ctypes import Executor


@pytest.fixture
def e():
    with Executor() as executor:
        yield executor
