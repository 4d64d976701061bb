import pickle

import numpy as np
import pytest
import scipy.sparse

import capstan as cs
from checks import assert_same, numbers

DENSE = np.array([[7.0, 0, 5], [0, 0, 0.1]])
SOLVERS = [cs.sparse.cg, cs.sparse.bicgstab, cs.sparse.gmres]


def poisson(n):
    return scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(n, n))


def test_each_way_to_make_a_matrix():
    for a in [
        cs.sparse.csr([5, 7, 0.1], [2, 0, 2], [0, 2, 3], (2, 3)),
        cs.sparse.csc(
            np.array([7, 5, 0.1]), np.uint32([0, 0, 1]), cs.asarray([0, 1, 1, 3]), [2, 3]
        ),
        cs.sparse.coo([0.1, 2, 7, 3], [1, 0, 0, 0], [2, 2, 0, 2], shape=(2, 3)),
        cs.sparse.asmatrix(DENSE.tolist()),
        cs.sparse.asmatrix(scipy.sparse.lil_matrix(DENSE)),
        cs.sparse.asmatrix(scipy.sparse.csr_array(DENSE)),
        cs.sparse.asmatrix(scipy.sparse.csc_matrix(DENSE)),
        pickle.loads(pickle.dumps(cs.sparse.asmatrix(DENSE))),
    ]:
        assert repr(a) == "sparse.Matrix(shape=(2, 3), nnz=3, dtype=float64)"
        np.testing.assert_array_equal(a.to_dense().read(), DENSE, strict=True)
        np.testing.assert_array_equal(a.to_scipy().toarray(), DENSE)
    assert [x.tolist() for x in (a.data, a.indices, a.indptr)] == [
        [7, 5, 0.1],
        [0, 2, 2],
        [0, 2, 3],
    ]
    assert [x.tolist() for x in a.to_csc()] == [[7, 5, 0.1], [0, 0, 1], [0, 1, 1, 3]]
    assert_same(
        cs.sparse.csr([], [], [0, 0], (1, 2), dtype="float32").to_dense(), np.float32([[0, 0]])
    )


def test_a_matrix_moves_to_another_executor():
    a = cs.sparse.asmatrix(DENSE)
    with cs.Executor("cpu") as other:
        moved = cs.sparse.asmatrix(a, cs.float32, device=other)
        assert moved.device is other
        assert_same(moved.to_dense(), np.float32(DENSE))


def test_products_from_either_side():
    dense = DENSE * (1 + 2j)
    a, x = cs.sparse.asmatrix(dense), numbers(4, 2)
    assert_same(a @ [0.1, 2, 3], dense @ [0.1, 2, 3])
    assert_same(a.H @ cs.asarray(x.T), dense.conj().T @ x.T)
    for left in (x, x[0], cs.asarray(x), x.tolist()):
        assert_same(left @ a, np.asarray(left) @ dense)
    assert (a.astype(cs.complex64) @ [0.1, 2, 3]).dtype == cs.complex64
    with pytest.raises(ValueError, match=r"\(3,\) cannot be multiplied"):
        np.ones(3) @ a
    with pytest.raises(TypeError):
        a @ a
    with pytest.raises(TypeError, match="to_dense"):
        np.asarray(a)


def test_a_number_scales_it():
    a = cs.sparse.asmatrix(DENSE)
    assert_same((-(np.float64(2) * a * 3j) / 4).to_dense(), DENSE * -1.5j)
    with pytest.raises(TypeError):
        a * a


def test_data_is_the_matrix_own():
    a = cs.sparse.asmatrix(DENSE)
    a.data *= 2
    assert_same(a.to_dense(), 2 * DENSE)
    a.data = [1, 2, 3]
    assert a.to_dense().tolist() == [[1, 0, 2], [0, 0, 3]]
    assert_same(a.with_data([3, 2, 1]).to_dense(), np.float64([[3, 0, 2], [0, 0, 1]]))


def test_a_tape_trains_the_values_through_a_transpose():
    a, x = cs.sparse.asmatrix(DENSE), np.array([1.0, 2.0])
    with cs.Tape() as tape:
        loss = (a.with_data(a.data**2).T @ x).sum()
        a.data -= 0.125 * tape.gradients(loss, a.data)
    tape.run()
    tape.run()
    assert_same(a.to_dense(), DENSE * [[0.75**2], [0.5**2]])


@pytest.mark.parametrize("solve", SOLVERS)
def test_solvers(solve):
    a, b = poisson(20), np.arange(20.0)
    result = solve(a, b.tolist(), rtol=1e-10, M="jacobi")
    assert_same(result.x, np.linalg.solve(a.toarray(), b))
    assert result.converged
    assert result.iterations > 0
    assert result.relative_residual == result.residual / np.linalg.norm(b) <= 1e-10
    assert solve(cs.sparse.asmatrix(a), b, x0=result.x).iterations == 0
    assert solve(a, b, atol=100).iterations == 0
    early = solve(a, b, maxiter=3, check=False)
    assert (early.converged, early.iterations) == (False, 3)
    with pytest.raises(cs.Error, match="3 iteration") as caught:
        solve(a, b, maxiter=3)
    assert caught.value.status == cs.Status.NOT_CONVERGED


def test_mistakes_are_named():
    a, b = poisson(2), [1.0, 2.0]
    with pytest.raises(cs.Error, match="column 3") as caught:
        cs.sparse.csr([1], [3], [0, 1], (1, 3))
    assert caught.value.status == cs.Status.MALFORMED_SPARSE
    with pytest.raises(cs.Error, match="rows, columns"):
        cs.sparse.coo([1], [0], [0], 3)
    with pytest.raises(ValueError, match="'jacobi'"):
        cs.sparse.cg(a, b, M=np.eye(2))
    with pytest.raises(ValueError, match="restart is 0"):
        cs.sparse.gmres(a, b, restart=0)
    with cs.Tape(), pytest.raises(ValueError, match="cannot be recorded"):
        cs.sparse.cg(a, b)


def test_matrix_market(tmp_path):
    path, a = tmp_path / "é.mtx", poisson(3)
    for written, banner in [(a, "coordinate"), (a.toarray(), "array")]:
        cs.sparse.write_matrix_market(path, written, field="integer", symmetry="symmetric")
        assert f"{banner} integer symmetric" in path.read_text()
        assert_same(cs.sparse.read_matrix_market(path).to_dense(), a.toarray())
        assert_same(cs.sparse.read_matrix_market_dense(str(path)), a.toarray())
    with pytest.raises(OSError, match="absent"):
        cs.sparse.read_matrix_market(tmp_path / "absent")
