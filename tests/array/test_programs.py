"""A recorded program does what its ops do one by one, whichever optimisations are on."""

import numpy as np
import pytest

from capstan_ctypes import NOW, Executor
from checks import assert_close
from programs import Program, evaluate

SETTINGS = [
    {},
    {"CAPSTAN_POISON": "1", "CAPSTAN_THREADS": "3"},
    {"CAPSTAN_POISON": "1", "CAPSTAN_DISABLE_PASSES": "all"},
]
EPSILONS = 256  # of the largest element, after chains of some twenty ops and their gradients


def perform(executor, tape, steps, values):
    """Appends each result to `values`, and returns the kept tensors."""
    kept = []
    for step in steps:
        operands = [values[i] for i in step.operands]
        if step.op == "assign":
            executor.assign(*operands, tape=tape)
        elif step.op == "keep":
            kept.append(tape.keep(*operands) if tape else executor.apply("positive", *operands))
        else:
            count = 2 if step.op == "split" else 1
            values += executor.apply(
                step.op, *operands, tape=tape, results=count, **step.attributes
            )
    return kept


def record_gradients(tape, program, values):
    means = [tape.apply("mean", tape.apply("sin", values[i])) for i in program.terms]
    loss = tape.apply("sum", tape.apply("stack", *means))
    return tape.gradients(loss, values[: len(program.tensors)])


def gradients_alone(executor, program, tensors):
    tape, values = executor.tape(), list(tensors)
    perform(executor, tape, [step for step in program.forward if step.op != "keep"], values)
    kept = [tape.keep(g) for g in record_gradients(tape, program, values)]
    tape.run()
    return kept


def one_by_one(executor, program, start):
    """The tensors and the kept values after one run from `start`."""
    tensors = [executor.tensor(x) for x in start]
    values = list(tensors)
    kept = perform(executor, NOW, program.forward, values)
    values += gradients_alone(executor, program, tensors)
    kept += perform(executor, NOW, program.later, values)
    return [y.numpy() for y in tensors + kept]


def in_numpy(program, gradients):
    arrays, kept = list(program.tensors), []
    for steps in (program.forward, program.later):
        for step in steps:
            if step.op == "assign":
                arrays[step.operands[0]] = arrays[step.operands[1]]
            elif step.op == "keep":
                kept.append(arrays[step.operands[0]])
            else:
                arrays += evaluate(step, arrays)
        arrays += gradients
    return arrays[: len(program.tensors)] + kept


def programs(batch):
    seeds = range(20 * batch, 20 * batch + 20)
    return [(seed, Program(seed, [1, 2, 3, 4, 17] if seed % 10 else [96, 131])) for seed in seeds]


@pytest.mark.parametrize("batch", range(5))
def test_eager_results_and_gradients_match_numpy(batch, executor):
    for seed, program in programs(batch):
        tensors = [executor.tensor(x) for x in program.tensors]
        gradients = [g.numpy() for g in gradients_alone(executor, program, tensors)]
        directions = [program.rng.uniform(-1, 1, x.shape) for x in program.tensors]
        slope = sum((g * d).sum() for g, d in zip(gradients, directions, strict=True))
        assert slope == pytest.approx(program.slope(program.tensors, directions), abs=1e-12), seed
        results = one_by_one(executor, program, program.tensors)
        for y, expected in zip(results, in_numpy(program, gradients), strict=True):
            assert_close(y, expected, EPSILONS, cancels=True, context=f"seed {seed}")


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("batch", range(8))
def test_recorded_matches_eager(batch, dtype, executor):
    for seed, program in programs(batch):
        starts = [[(x * scale).astype(dtype) for x in program.tensors] for scale in (1, 0.5)]
        expected = [one_by_one(executor, program, start) for start in starts]
        for settings in SETTINGS:
            with Executor(**settings) as other:
                tape = other.tape()
                tensors = [other.tensor(np.zeros_like(x)) for x in starts[0]]
                values = list(tensors)
                kept = perform(other, tape, program.forward, values)
                values += record_gradients(tape, program, values)
                kept += perform(other, tape, program.later, values)
                for start, results in zip(starts, expected, strict=True):
                    for tensor, x in zip(tensors, start, strict=True):
                        tensor.write(x)
                    tape.run()
                    for y, result in zip(tensors + kept, results, strict=True):
                        context = f"seed {seed} with {settings}"
                        assert_close(y.numpy(), result, EPSILONS, cancels=True, context=context)
