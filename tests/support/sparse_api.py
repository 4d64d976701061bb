"""The calls of capstan_sparse.h as a thin class, and matrices to try them on."""

from ctypes import Structure, byref, c_double, c_int32, c_int64, sizeof

import numpy as np

from capstan_ctypes import CONSTANTS, NOW, Handle, Tensor

FLOATING = ("float32", "float64", "complex64", "complex128")
SOLVERS = ("cg", "bicgstab", "gmres")


class SolveOptions(Structure):
    _fields_ = (
        *((name, c_int32) for name in ("size", "solver", "preconditioner", "restart")),
        *((name, c_int64) for name in ("guess", "max_iterations")),
        *((name, c_double) for name in ("rtol", "atol")),
        ("allow_unconverged", c_int32),
    )


class SolveReport(Structure):
    _fields_ = (
        *((name, c_int32) for name in ("size", "converged")),
        ("iterations", c_int64),
        *((name, c_double) for name in ("residual", "relative_residual")),
    )


def as_handle(executor, data):
    return data if isinstance(data, Handle) else executor.tensor(data)


class Sparse(Handle):
    @classmethod
    def made_by(cls, executor, function, *arguments):
        return cls(executor, executor.create(function, *arguments).handle)

    @classmethod
    def create(cls, executor, layout, shape, *arrays):
        handles = [as_handle(executor, array) for array in arrays]
        number = CONSTANTS[f"SPARSE_{layout.upper()}"]
        return cls.made_by(executor, "capstan_sparse_create", number, *shape, *handles)

    @classmethod
    def from_dense(cls, executor, dense):
        return cls.made_by(executor, "capstan_sparse_from_dense", as_handle(executor, dense))

    def sizes(self):
        """Rows, columns and entries."""
        out = [c_int64() for _ in range(3)]
        self.executor.call("capstan_sparse_shape", self, *map(byref, out))
        return tuple(number.value for number in out)

    def values(self):
        return self.executor.create_tensor("capstan_sparse_values", self)

    def with_values(self, values):
        values = as_handle(self.executor, values)
        return self.made_by(self.executor, "capstan_sparse_with_values", self, values)

    def arrays(self, layout):
        out = [c_int64() for _ in range(3)]
        number = CONSTANTS[f"SPARSE_{layout.upper()}"]
        self.executor.call("capstan_sparse_arrays", self, number, *map(byref, out))
        return [Tensor(self.executor, handle.value) for handle in out]

    def times(self, x, tape=NOW):
        x = as_handle(self.executor, x)
        return self.executor.create_tensor("capstan_sparse_multiply", tape, self, x)

    def to_dense(self, tape=NOW):
        return self.executor.create_tensor("capstan_sparse_to_dense", tape, self)

    def transpose(self, tape=NOW, conjugate=False):
        return self.made_by(self.executor, "capstan_sparse_transpose", tape, self, conjugate)

    def solve(self, solver, b, *, jacobi=False, guess=None, rtol=1e-5, **fields):
        """Gives x as an array, and the report."""
        options = SolveOptions(
            size=sizeof(SolveOptions),
            solver=CONSTANTS[f"SOLVER_{solver.upper()}"],
            preconditioner=CONSTANTS["PRECONDITIONER_JACOBI" if jacobi else "PRECONDITIONER_NONE"],
            guess=0 if guess is None else as_handle(self.executor, guess).handle,
            rtol=rtol,
            **fields,
        )
        report, b = SolveReport(size=sizeof(SolveReport)), as_handle(self.executor, b)
        x = self.executor.create_tensor("capstan_sparse_solve", self, b, options, report)
        return x.numpy(), report


def normal(rng, shape, dtype):
    x = rng.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        x = x + 1j * rng.standard_normal(shape)
    return x.astype(dtype)


def thinned(rng, shape, dtype):
    """A dense array whose rows go from empty to full."""
    density = rng.choice([0, 0.01, 0.05, 0.3, 1], (shape[0], 1))
    return np.where(rng.random(shape) < density, normal(rng, shape, dtype), 0).astype(dtype)


def system(rng, solver, n, dtype):
    """A well-conditioned dense matrix that suits the solver, and a right-hand side."""
    a = np.where(rng.random((n, n)) < 4 / max(n, 1), normal(rng, (n, n), dtype), 0)
    if solver == "cg":
        a = a + a.conj().T
    np.fill_diagonal(a, 0)
    np.fill_diagonal(a, abs(a).sum(1) + 1 + rng.random(n))
    return a.astype(dtype), normal(rng, n, dtype)


def widened(x):
    return np.asarray(x, np.clongdouble)


def assert_product(y, a, x):
    """Each element is within a few roundings of the sum of its terms' sizes."""
    expected = a.astype("complex128") @ x
    assert (y.dtype, y.shape) == (np.result_type(a, x), expected.shape)
    assert np.all(abs(y - expected) <= 8 * np.finfo(y.dtype).eps * (abs(a) @ abs(x)))


def assert_solved(a, b, x, report, rtol):
    """The residual is worked out afresh, in a precision whose squares cannot overflow."""
    assert (x.dtype, x.shape) == (np.result_type(a, b), b.shape)
    a, b, x = widened(a), widened(b), widened(x)
    residual = np.linalg.norm(b - a @ x)
    assert report.converged
    assert report.relative_residual <= rtol
    assert residual <= 1.2 * rtol * np.linalg.norm(b)
    assert abs(report.residual - residual) <= 0.2 * rtol * np.linalg.norm(b)
