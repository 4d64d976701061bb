"""Frozen weights are packed once, and nothing but speed and rounding shows it."""

import contextlib

import numpy as np
import pytest

from capstan_ctypes import Executor
from checks import assert_near
from model_api import Layer, Optimizer
from samples import normal

# batch, height, width; inputs, outputs; kernel, stride, padding, dilation; the kernel expected.
CONVOLUTIONS = [
    ((2, 16, 12), (32, 64), (3, 3), (1, 1), (1, 1), (1, 1), "Winograd"),
    ((1, 32, 32), (40, 33), (3, 3), (1, 1), (1, 1), (1, 1), "Winograd"),
    ((3, 14, 9), (35, 150), (3, 3), (1, 1), (0, 2), (1, 1), "Winograd"),
    ((5, 7, 7), (200, 130), (3, 3), (1, 1), (1, 1), (1, 1), "Winograd"),
    ((1, 7, 7), (64, 200), (3, 3), (1, 1), (1, 1), (1, 1), "PackedProduct"),
    ((2, 31, 20), (3, 64), (7, 7), (2, 2), (3, 3), (1, 1), "PackedProduct"),
    ((2, 9, 11), (130, 70), (1, 1), (2, 1), (0, 0), (1, 1), "PackedProduct"),
    ((3, 8, 13), (45, 300), (2, 5), (1, 3), (4, 5), (3, 2), "PackedProduct"),
]


def batch_norm(e, random, channels):
    layer = Layer(e, "batch_norm", channels, 1e-5, 0.1)
    for name in ("weight", "bias", "running_mean", "running_var"):
        layer.state()[name].write(random.uniform(0.5, 2, channels))
    layer.set_training(False)
    return layer


def recorded(e, forward):
    tape = e.tape()
    kept = tape.keep(forward(tape))

    def run():
        tape.run()
        return kept.numpy()

    return tape, run


def residual_block(e, case):
    (batch, *plane), channels, *window, _ = case
    random = np.random.default_rng(1)
    model = Layer.sequential(
        e, Layer(e, "conv2d", *channels, *window, 1, True), batch_norm(e, random, channels[1])
    )
    x = e.tensor(normal(random, batch, channels[0], *plane))
    residual = normal(random, *model(x).shape)

    def forward(tape):
        y = tape.apply("relu", tape.apply("add", residual, model(x, tape=tape)))
        return tape.apply("max_pool2d", y, kernel_h=3, kernel_w=2, stride_h=2, padding_h=1)

    return model, x, forward


@pytest.mark.parametrize("case", CONVOLUTIONS, ids=str)
def test_a_convolution_with_all_that_follows_it_is_one_kernel(case, target):
    results = []
    for threads in "13":
        with Executor(CAPSTAN_CPU_TARGET=target, CAPSTAN_THREADS=threads, CAPSTAN_POISON="1") as e:
            model, x, forward = residual_block(e, case)
            plain, alone = recorded(e, forward)[1](), model(x).numpy()
            model.set_frozen("")
            tape, run = recorded(e, forward)
            results.append(run())
            assert_near(results[-1], plain)
            assert_near(model(x).numpy(), alone)
            plan = tape.describe()
            assert case[-1] in plan and "MaxPoolPixels" in plan
            assert not any(name in plan for name in ("Convolve", "Normalize", "Add", "Relu"))
    assert np.array_equal(*results)


@pytest.mark.parametrize("shape", [(4, 64, 64), (2, 7, 1000, 130), (300, 33, 700)], ids=str)
def test_linear_layers(shape, target, random):
    with Executor(CAPSTAN_CPU_TARGET=target, CAPSTAN_POISON="1") as e:
        layer = Layer(e, "linear", *shape[-2:], True)
        x, residual = normal(random, *shape[:-1]), normal(random, *shape[:-2], shape[-1])
        x[0, 0] = np.nan
        layer.set_frozen("")
        weights = layer.arrays()
        tape, run = recorded(
            e, lambda t: t.apply("relu", t.apply("add", layer(x, tape=t), residual))
        )
        expected = np.maximum(x @ weights["weight"].T + weights["bias"] + residual, 0)
        assert np.array_equal(np.isnan(run()), np.isnan(expected))
        assert_near(np.nan_to_num(run()), np.nan_to_num(expected))
        assert "as 1 kernels" in tape.describe() and "PackedProduct" in tape.describe()


def test_every_change_to_a_frozen_weight_is_seen(e, random):
    model, x, forward = residual_block(e, CONVOLUTIONS[0])
    _, plain = recorded(e, forward)
    plain()
    model.set_frozen("")
    _, packed = recorded(e, forward)
    saved, state = model.checkpoint(), model.state()
    weight = state["0.weight"]

    def assign_on_a_tape():
        tape = e.tape()
        tape.assign(weight, tape.apply("full", dtype="float32", shape=weight.shape))
        tape.run()

    def track_statistics():
        model.set_training(True)
        model(x)

    def write_through_a_pointer():
        memory, hold = weight.hold()
        packed()
        memory[: len(memory) // 2] = 0
        e.library.call("capstan_release_memory", hold)

    for change in (
        lambda: weight.write(normal(random, *weight.shape)),
        lambda: e.assign(state["1.bias"], e.tensor(normal(random, 64))),
        assign_on_a_tape,
        lambda: model.restore(saved),
        track_statistics,
        write_through_a_pointer,
    ):
        before = packed()
        change()
        assert not np.allclose(packed(), before)
        assert_near(packed(), plain())


def test_gradients_pass_through_and_reach_frozen_weights(e):
    model, x, _ = residual_block(e, CONVOLUTIONS[0])
    wanted = [x, model.state()["0.weight"], model.state()["1.weight"]]

    def gradients():
        tape = e.tape()
        loss = tape.apply("sum", tape.apply("square", model(x, tape=tape)))
        kept = [tape.keep(g) for g in tape.gradients(loss, wanted)]
        tape.run()
        return [g.numpy() for g in kept]

    plain = gradients()
    model.set_frozen("")
    for g, expected in zip(gradients(), plain, strict=True):
        assert_near(g, expected)


def test_a_head_trains_alike_on_a_frozen_backbone(random):
    x, y = normal(random, 8, 100), normal(random, 8, 3)
    heads = []
    for packs in (True, False):
        with Executor() as e:
            backbone, head = Layer(e, "linear", 100, 80, True), Layer(e, "linear", 80, 3, True)
            model = Layer.sequential(e, backbone, Layer.op(e, "relu"), head)
            backbone.set_frozen("", packs)
            step = Optimizer.sgd(head).record_step(model, x, y)
            for _ in range(5):
                step.run()
            assert ("PackedProduct" in step.describe()) == packs
            heads.append(head.arrays()["weight"])
    assert_near(*heads)


def test_a_weight_that_gradients_pass_through_is_not_packed(e, random):
    first, frozen = Layer(e, "linear", 10, 100, True), Layer(e, "linear", 100, 80, True)
    frozen.set_frozen("")
    x, y = normal(random, 8, 10), normal(random, 8, 80)
    step = Optimizer.sgd(first).record_step(Layer.sequential(e, first, frozen), x, y)
    assert "Gemm" in step.describe() and "PackedProduct" not in step.describe()


def test_tapes_share_one_packed_copy_which_goes_with_the_weight(e, random):
    layer, size = Layer(e, "linear", 512, 1024, False), 4 * 512 * 1024
    layer.set_frozen("")
    with contextlib.ExitStack() as handles:
        for rows in range(4, 12):
            tape, run = recorded(e, lambda t, rows=rows: layer(normal(random, rows, 512), tape=t))
            handles.callback(tape.free)
            run()
            if rows == 4:
                after_one = e.bytes_in_use()
        assert e.bytes_in_use() < after_one + size / 4
    before = e.bytes_in_use()
    layer.set_frozen("", False)
    assert e.bytes_in_use() < before - 0.9 * size
