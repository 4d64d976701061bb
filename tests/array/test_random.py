"""The executor's generator: its stream, its seeds, and how it advances."""

import collections

import numpy as np
import pytest
from scipy import stats

import philox
from checks import assert_identical
from dtypes import REALS


def uniform(on, count=100, dtype="float32"):
    return on.apply("random_uniform", dtype=dtype, shape=[count])


def test_the_reference_gives_the_published_answers():
    assert list(philox.philox((0, 0, 0, 0), (0, 0))) == [
        *(0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)
    ]
    counter, key = (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344), (0xA4093822, 0x299F31D0)
    assert list(philox.philox(counter, key)) == [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1]


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize("seed", [0, 1, 2**32, -1, -(2**63)])
def test_uniform_numbers_are_philox_bit_for_bit(seed, dtype, targets):
    count = 8 * philox.STREAMS + 7
    expected = philox.uniform(seed, dtype, count)
    for target, executor in targets.items():
        executor.seed(seed)
        assert_identical(uniform(executor, count, dtype).numpy(), expected, target)


def test_each_executor_has_its_own_generator_and_starts_at_seed_0(executor, targets):
    executor.seed(5)
    uniform(executor)
    assert_identical(uniform(targets.popitem()[1]).numpy(), philox.uniform(0, "float32", 100))


def test_draws_never_overlap(executor):
    counts = [5, 4 * philox.STREAMS + 1, 1000, 1000]
    draws = np.concatenate([uniform(executor, count, "float64").numpy() for count in counts])
    assert np.unique(draws).size == draws.size


def test_a_tape_draws_afresh_on_each_run_as_eager_calls_would(executor):
    def draws(on):
        return [
            uniform(on),
            uniform(on),
            on.apply("random_normal", dtype="float64", shape=[4 * philox.STREAMS + 1]),
            on.apply("dropout", np.ones(50, np.float32)),
            on.apply("random_permutation", count=20),
        ]

    executor.seed(7)
    expected = [[y.numpy() for y in draws(executor)] for _ in range(3)]
    assert not np.array_equal(expected[0][0], expected[0][1])
    assert not np.array_equal(expected[0][0], expected[1][0])
    executor.seed(7)
    tape = executor.tape()
    kept = [tape.keep(y) for y in draws(tape)]
    for results in expected:
        tape.run()
        for y, values in zip(kept, results, strict=True):
            assert_identical(y.numpy(), values)


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize(("op", "law"), [("random_uniform", "uniform"), ("random_normal", "norm")])
def test_later_draws_have_the_right_distribution(op, law, dtype, executor):
    first, second = (executor.apply(op, dtype=dtype, shape=[50_000]).numpy() for _ in range(2))
    assert stats.kstest(second, law).pvalue > 1e-3
    assert stats.pearsonr(first, second).pvalue > 1e-3


def test_permutations_are_equally_likely(executor):
    tape = executor.tape()
    order = tape.keep(tape.apply("random_permutation", count=4))
    counts = collections.Counter()
    for _ in range(2400):
        tape.run()
        counts[tuple(order.numpy())] += 1
    assert len(counts) == 24
    assert all(sorted(seen) == [0, 1, 2, 3] for seen in counts)
    assert stats.chisquare(list(counts.values())).pvalue > 1e-3


def test_dropouts_gradient_uses_the_mask_of_its_own_run(executor):
    x = executor.tensor(np.ones(200, np.float32))
    tape = executor.tape()
    y = tape.apply("dropout", x, rate=0.25)
    kept = [tape.keep(v) for v in (y, *tape.gradients(tape.apply("sum", y), [x]))]
    for _ in range(3):
        tape.run()
        assert_identical(kept[1].numpy(), kept[0].numpy())
