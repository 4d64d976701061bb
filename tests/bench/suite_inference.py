"""Pretrained models with frozen weights, through the Python package, beside ONNX Runtime."""

import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from executor import BenchError
from isolate import call_isolated, usable_cores
from measure import QUIET_NUMPY, Settings
from package import package_environment, venv_python
from table import Table, microseconds
from timing import sample

# resnet18:BATCH or minilm:BATCHxTOKENS
WORKLOADS = [
    "resnet18:1",
    "resnet18:16",
    "minilm:1x16",
    "minilm:1x128",
    "minilm:16x32",
    "minilm:16x128",
]

Inputs = dict[str, NDArray[Any]]
Predict = Callable[[], NDArray[Any]]


def download(repository: str, *files: str) -> Path:
    from huggingface_hub import hf_hub_download

    paths = [Path(hf_hub_download(repository, name)) for name in files]
    return paths[0]


def inputs_for(name: str) -> Inputs:
    random = np.random.default_rng(1)
    if parts := re.fullmatch(r"resnet18:([1-9]\d*)", name):
        return {"x": random.standard_normal((int(parts[1]), 3, 224, 224), np.float32)}
    if parts := re.fullmatch(r"minilm:([1-9]\d*)x([1-9]\d*)", name):
        ids = random.integers(1000, 20000, (int(parts[1]), int(parts[2])))
        return {"input_ids": ids, "attention_mask": np.ones_like(ids)}
    raise BenchError(f'"{name}" is not a model and a size, such as {" or ".join(WORKLOADS[1:3])}')


def load_capstan(inputs: Inputs) -> Predict:
    import capstan as cs
    from minilm import MiniLM
    from resnet import ResNet

    forward: Callable[..., cs.Tensor]
    if "x" in inputs:
        forward = ResNet().eval().freeze()
        weights = download("timm/resnet18.a1_in1k", "model.safetensors")
        forward.load_state_dict(cs.load_safetensors(weights))
    else:
        file = download(
            "sentence-transformers/all-MiniLM-L6-v2", "config.json", "model.safetensors"
        )
        forward = MiniLM(file.parent).eval().freeze().tokens
        inputs = inputs | {"attention_mask": inputs["attention_mask"] > 0}
    tensors = [cs.asarray(x) for x in inputs.values()]
    with cs.Tape() as tape:
        kept = tape.keep(forward(*tensors))

    def predict() -> NDArray[Any]:
        for tensor, x in zip(tensors, inputs.values(), strict=True):
            tensor.write(x)
        tape.run()
        return kept.read()

    return predict


def load_onnxruntime(inputs: Inputs) -> Predict:
    import onnxruntime
    from safetensors.numpy import load_file

    from resnet import as_onnx

    model: bytes | Path
    if "x" in inputs:
        weights = load_file(download("timm/resnet18.a1_in1k", "model.safetensors"))
        model = as_onnx(weights, len(inputs["x"]))
    else:
        model = download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
        inputs = inputs | {"token_type_ids": np.zeros_like(inputs["input_ids"])}
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(usable_cores())
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return lambda: session.run(None, inputs)[0]


def time_here(is_ours: bool, name: str, seconds: float) -> tuple[float, float, list[float]]:
    """The median call, the first one, and some of the results."""
    predict = (load_capstan if is_ours else load_onnxruntime)(inputs_for(name))
    start = time.perf_counter()
    results = predict().ravel()
    first = time.perf_counter() - start
    return (
        statistics.median(sample(predict, seconds)),
        first,
        results[:: len(results) // 999].tolist(),
    )


def inference(settings: Settings, names: list[str]) -> None:
    columns = ["Capstan", "first call", "ONNX Runtime", "speed-up"]
    table = Table("Microseconds a call in float32, on all cores", names, columns)
    python, environment = venv_python("pretrained"), package_environment(settings) | QUIET_NUMPY
    for name in names:
        (ours, first, results), (theirs, _, expected) = (
            call_isolated(
                time_here, side, name, settings.seconds, python=python, environment=environment
            )
            for side in (True, False)
        )
        if not np.allclose(results, expected, rtol=0, atol=1e-3):
            raise BenchError(f"{name}: Capstan's results differ from ONNX Runtime's")
        table.row(name, *map(microseconds, (ours, first, theirs)), f"{theirs / ours:.2f}x")
