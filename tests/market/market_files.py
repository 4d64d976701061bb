"""Matrix Market files through the C API."""

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from capstan_ctypes import CONSTANTS, CapstanError
from sparse_api import Sparse

FIELDS = ("real", "integer", "complex", "pattern")
SYMMETRIES = ("general", "symmetric", "skew-symmetric", "hermitian")
# Those that the format has.
KINDS = [
    (layout, field, symmetry)
    for layout in ("coordinate", "array")
    for field in FIELDS
    for symmetry in SYMMETRIES
    if field != "pattern" or (layout == "coordinate" and symmetry != "skew-symmetric")
]


def banner(kind="coordinate real general"):
    return f"%%MatrixMarket matrix {kind}\n"


def matrix_of(random, field, symmetry, size):
    shape = (size, size + 2 if symmetry == "general" else size)
    a = random.normal(size=shape) * 10.0 ** random.integers(-3, 6, shape)
    if field == "complex":
        a = a + 1j * random.normal(size=shape)
    if field == "integer":
        a = a.round()
    a = a * (random.random(shape) < 0.6)
    if symmetry != "general":
        a = a + {"symmetric": a.T, "skew-symmetric": -a.T, "hermitian": a.conj().T}[symmetry]
    return (a != 0).astype(float) if field == "pattern" else a


def assert_same(actual, expected):
    expected = np.asarray(expected, complex if np.iscomplexobj(expected) else float)
    np.testing.assert_array_equal(actual, expected, strict=True)


class Files:
    """Reads and writes one path. Readers first put `contents` there, if given."""

    def __init__(self, executor, path):
        self.executor = executor
        self.path = path

    def put(self, contents):
        if contents is not None:
            self.path.write_bytes(contents.encode() if isinstance(contents, str) else contents)

    def sparse(self, contents=None):
        self.put(contents)
        return Sparse.made_by(self.executor, "capstan_sparse_read_matrix_market", self.path)

    def tensor(self, contents=None):
        self.put(contents)
        return self.executor.create_tensor("capstan_tensor_read_matrix_market", self.path)

    def read(self, contents=None):
        """What both readers give."""
        dense = self.tensor(contents).numpy()
        assert_same(self.sparse().to_dense().numpy(), dense)
        return dense

    def read_with_scipy(self):
        matrix = scipy.io.mmread(self.path, spmatrix=False)
        return matrix.toarray() if scipy.sparse.issparse(matrix) else matrix

    def refusal(self, contents, status="MALFORMED_FILE"):
        with pytest.raises(CapstanError) as caught:
            self.sparse(contents)
        assert caught.value.status == status, caught.value.message
        return caught.value.message

    def write(self, array, layout="array", field="auto", symmetry="general"):
        matrix = self.executor.tensor(array)
        call = "capstan_tensor_write_matrix_market"
        if layout == "coordinate":
            matrix = Sparse.from_dense(self.executor, matrix)
            call = "capstan_sparse_write_matrix_market"
        field = CONSTANTS[f"FIELD_{field.upper()}"]
        symmetry = CONSTANTS[f"SYMMETRY_{symmetry.upper().replace('-', '_')}"]
        self.executor.call(call, matrix, self.path, field, symmetry)
        return self.path.read_text()
