import numpy as np
import pytest

from capstan_ctypes import CapstanError
from market_files import KINDS, assert_same, banner, matrix_of


@pytest.mark.parametrize("size", [2, 150])
@pytest.mark.parametrize(("layout", "field", "symmetry"), KINDS)
def test_scipy_and_capstan_read_it_back(files, random, layout, field, symmetry, size):
    a = matrix_of(random, field, symmetry, size)
    assert files.write(a, layout, field, symmetry).startswith(
        banner(f"{layout} {field} {symmetry}")
    )
    assert_same(files.read(), a)
    assert np.array_equal(files.read_with_scipy(), a)


def test_the_text(files):
    a = np.array([[0.1, 0], [1e300, -3]])
    assert files.write(a) == banner("array real general") + "2 2\n0.1\n1e+300\n0\n-3\n"
    assert files.write(a, "coordinate") == banner() + "2 2 3\n1 1 0.1\n2 1 1e+300\n2 2 -3\n"
    assert files.write(np.complex64([[0.1 - 2j]])).endswith("complex general\n1 1\n0.1 -2\n")
    assert files.write([[1e15]], field="integer").endswith("\n1000000000000000\n")
    assert files.write(np.array([1.5, 2])).endswith("\n2 1\n1.5\n2\n")
    assert files.write(np.zeros((0, 3))).endswith("\n0 3\n")


@pytest.mark.parametrize(("real", "bits"), [(np.float32, np.uint32), (np.float64, np.uint64)])
def test_every_value_survives(files, random, real, bits):
    values = random.integers(0, np.iinfo(bits).max, 20_000, bits).view(real)
    # Its shortest digits, 7.038531e-26, give another float32 by way of a double.
    awkward = np.uint32(0x15AE43FD).view(np.float32)
    limits = np.finfo(real)
    values[:7] = [awkward, -0.0, np.inf, -np.inf, np.nan, limits.max, limits.smallest_subnormal]
    files.write(values[:, None])
    read = files.tensor().numpy()[:, 0].astype(real)
    np.testing.assert_array_equal(read, values)
    assert np.signbit(read[1])


def test_nan_mirrors_nan(files):
    a = [[np.nan, np.nan], [np.nan, 1]]
    files.write(a, symmetry="symmetric")
    assert_same(files.read(), a)


@pytest.mark.parametrize("layout", ["coordinate", "array"])
@pytest.mark.parametrize(
    ("a", "field", "symmetry", "cause"),
    [
        ([[1, 2.5]], "integer", "general", r"\[0, 1\] is 2.5, but the integer field"),
        ([[1e19]], "integer", "general", "64-bit"),
        ([[np.nan]], "integer", "general", "64-bit"),
        ([[1j]], "real", "general", "imaginary"),
        ([[2.0]], "pattern", "general", "pattern"),
        ([[1.0, 2]], "real", "symmetric", "square"),
        ([[1.0, 2], [3, 4]], "real", "symmetric", "not symmetric"),
        ([[1.0, 2], [0, 4]], "real", "symmetric", "not symmetric"),
        ([[0.0, 2], [2, 0]], "real", "skew-symmetric", "not skew-symmetric"),
        ([[1.0]], "real", "skew-symmetric", "not skew-symmetric"),
        ([[np.nan]], "real", "skew-symmetric", "not skew-symmetric"),
        ([[0, 1j], [1j, 0]], "complex", "hermitian", "not hermitian"),
        ([[1j]], "complex", "hermitian", "not hermitian"),
    ],
)
def test_a_refusal_leaves_the_old_file(files, layout, a, field, symmetry, cause):
    files.put("old")
    with pytest.raises(CapstanError, match=f"INVALID_ARGUMENT.*{cause}"):
        files.write(a, layout, field, symmetry)
    assert list(files.path.parent.iterdir()) == [files.path]
    assert files.path.read_text() == "old"


def test_the_file_is_replaced_in_one_step(files):
    files.put("old")
    with files.path.open() as opened_before:
        assert files.write([[1.0]]).endswith("\n1\n")
        assert opened_before.read() == "old"
    assert list(files.path.parent.iterdir()) == [files.path]
