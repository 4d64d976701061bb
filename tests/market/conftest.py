import pytest
from scipy.io import _fast_matrix_market

from capstan_ctypes import Executor
from market_files import Files

# SciPy is not instrumented, so TSan cannot see how it orders its threads.
_fast_matrix_market.PARALLELISM = 1


@pytest.fixture
def files(tmp_path):
    with Executor(CAPSTAN_THREADS="3") as executor:
        yield Files(executor, tmp_path / "matrix.mtx")
