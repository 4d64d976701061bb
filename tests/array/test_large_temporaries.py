"""Tapes with many megabytes of temporaries, which share memory and are made twice to save it."""

import numpy as np
import pytest

from capstan_ctypes import Executor
from checks import assert_close, assert_identical

MEGABYTE = 1 << 20


def train(activation, **settings):
    """Each weight's gradient on two runs, the plan, and its temporaries' size."""
    random = np.random.default_rng(0)
    with Executor(CAPSTAN_BACKEND="cpu", CAPSTAN_POISON="1", **settings) as executor:
        tape = executor.tape()
        weights = [executor.tensor(random.normal(size=(16, 16)) / 3, "float32") for _ in range(12)]
        x = executor.tensor(random.normal(size=(MEGABYTE // 64, 16)), "float32")
        for weight in weights:
            x = tape.apply(activation, tape.apply("linear", x, weight))
            x = tape.apply("dropout", x, rate=0.25) if activation == "sigmoid" else x
            x = tape.apply("dropout", tape.apply("linear", x, weight), rate=0.25)
        kept = [tape.keep(g) for g in tape.gradients(tape.apply("mean", x), weights)]
        before, gradients = executor.bytes_in_use(), []
        for _ in range(2):
            tape.run()
            gradients.append([g.numpy() for g in kept])
        return np.array(gradients), tape.describe(), executor.bytes_in_use() - before


@pytest.mark.parametrize("activation", ["gelu", "sigmoid"])
def test_what_is_cheap_to_make_again_is_not_kept_for_the_gradients(activation):
    expected, plain_plan, plain_bytes = train(activation, CAPSTAN_DISABLE_PASSES="reuse_memory")
    gradients, plan, used = train(activation, CAPSTAN_THREADS="2")
    assert_close(gradients / np.abs(expected).max(), expected / np.abs(expected).max())
    assert not np.array_equal(*gradients)
    assert_identical(gradients, train(activation, CAPSTAN_THREADS="1")[0])
    assert plan.count("RandomUniform") > 1.8 * plain_plan.count("RandomUniform")
    assert used < 0.6 * plain_bytes


def test_a_large_temporary_lies_where_several_smaller_ones_did():
    with Executor(CAPSTAN_BACKEND="cpu", CAPSTAN_POISON="1") as executor:
        tape = executor.tape()
        x = executor.tensor(np.ones((256, MEGABYTE // 1024)), "float32")
        parts = [tape.apply("sort", x)]
        while len(parts) < 8:
            parts.append(tape.apply("sort", parts[-1]))
        total = tape.apply("sum", parts.pop())
        for part in reversed(parts):
            total = tape.apply("mean", tape.apply("multiply", part, total))
        wide = tape.apply("broadcast_to", total, shape=[2048, MEGABYTE // 1024])
        kept = tape.keep(tape.apply("max", tape.apply("exp", tape.apply("negative", wide))))
        before = executor.bytes_in_use()
        tape.run()
        assert kept.numpy() == 0
        assert 8 * MEGABYTE <= executor.bytes_in_use() - before < 11 * MEGABYTE
