"""Reading and assigning through an index, beside NumPy."""

from functools import partial

import numpy as np
import pytest

import capstan as cs
from checks import assert_same, numbers, on_tape

X = numbers(3, 4, 5)


def random_key(random):
    def bound():
        return None if random.random() < 0.4 else int(random.integers(-7, 7))

    makers = [
        lambda: int(random.integers(-4, 4)),
        lambda: slice(bound(), bound(), [None, 2, -1, -3][random.integers(4)]),
        lambda: slice(None),
        lambda: None,
        lambda: Ellipsis,
        lambda: random.integers(-3, 3, [(), (2,), (3, 1), (1, 2)][random.integers(4)]),
        lambda: random.integers(-3, 3, 2).tolist(),
        lambda: random.random([(3,), (4,), (4, 5), ()][random.integers(4)]) < 0.6,
    ]
    return tuple(makers[random.integers(len(makers))]() for _ in range(random.integers(5)))


def assign(x, key, value):
    x[key] = value
    return x


@pytest.mark.parametrize("run", [lambda function: function(), on_tape], ids=["now", "tape"])
def test_random_keys_read_and_write_what_numpy_does(run, any_size):
    random, accepted = np.random.default_rng(0), 0
    for _ in range(1000):
        key, x, expected = random_key(random), cs.asarray(X), X.copy()
        key = key[0] if len(key) == 1 else key
        try:
            selected = X[key]
        except IndexError:
            with pytest.raises(cs.Error):
                run(partial(x.__getitem__, key))
            continue
        accepted += 1
        assert_same(run(partial(x.__getitem__, key)), selected)
        expected[key] = value = numbers(*selected.shape) + 1
        run(partial(assign, x, key, value))
        assert_same(x, expected)
    assert accepted > 450


def test_tensors_index_and_their_elements_are_read_on_each_run(any_size):
    x, rows = cs.asarray(X), cs.asarray([2, 0])
    assert_same(x[x > 0.5], X[X > 0.5])
    with cs.Tape() as tape:
        picked = tape.keep(x[rows, :, rows])
    rows.write([1, -1])
    tape.run()
    assert_same(picked, X[[1, -1], :, [1, -1]])


@pytest.mark.parametrize(
    "key", [3, (0, 0, 0, 0), ([0], [4]), 1.0, "a", (..., ...), [2**40], 2**70, [0, 3]]
)
def test_a_bad_index_is_an_index_error_and_changes_nothing(key, any_size):
    x = cs.asarray(X)
    with pytest.raises(IndexError):
        x[key]
    with pytest.raises(IndexError):
        x[key] = 0
    assert_same(x, X)


def test_assignment_broadcasts_converts_and_may_overlap(any_size):
    x = cs.arange(6).reshape(2, 3)
    x[:, 1:] = x[:, :-1]
    x[1] = [[9.7]]
    x[0, 0] += 2
    assert x.tolist() == [[2, 0, 1], [9, 9, 9]]
    x[:] = 4
    assert x.tolist() == [[4] * 3] * 2


def test_assignment_reads_its_key_and_value_before_it_writes(any_size):
    x = cs.asarray([1, 2, 3, 0])
    x[x] = x
    assert x.tolist() == [0, 1, 2, 3]
    x[::-1] = x
    x[x > 2] = 7
    x[x < 2] = [8, 9]
    assert x.tolist() == [7, 2, 8, 9]


@pytest.mark.parametrize(
    ("dtype", "value", "expected"),
    [
        (cs.float32, 1e300, np.inf),
        (cs.bfloat16, 1.001, 1),
        (cs.bfloat16, np.uint16([3]), 3),
        (cs.uint8, np.float32([[300]]), 255),
        (cs.bool, 2, True),
        (cs.complex64, 1j, 1j),
    ],
)
def test_one_element_takes_a_value_as_asarray_converts_it(dtype, value, expected):
    x = cs.zeros(2, dtype)
    x[1] = value
    assert x.tolist() == [0, expected] and x[1].item() == expected


@pytest.mark.parametrize("value", [[1, 2, 3], 300, np.ma.array([1, 2], mask=[0, 1]), "text"])
def test_a_value_that_does_not_fit_changes_nothing(value):
    x = cs.ones((2, 2), cs.uint8)
    for key in (0, (slice(None), 1), [1], x > 0):
        with pytest.raises(cs.Error):
            x[key] = value
    assert x.tolist() == [[1, 1], [1, 1]]


def test_a_mask_on_a_tape_can_assign_but_not_select():
    x = cs.asarray([-1.0, 2.0])

    def clipped():
        y = x * 2
        y[y < 0] = 0
        return y

    assert on_tape(clipped).tolist() == [0, 4]
    with cs.Tape(), pytest.raises(cs.Error, match="where"):
        x[x > 0]


def test_a_tensor_is_a_sequence_of_its_rows(any_size):
    assert [int(number) for number in cs.arange(150)] == list(range(150))
    assert list(cs.zeros((0, 2))) == []
    x = cs.arange(4).reshape(2, 2)
    assert len(x) == 2 and [row.tolist() for row in x] == [[0, 1], [2, 3]]
    assert 3 in x and 4 not in x
    with pytest.raises(TypeError):
        iter(x[0, 0])
