"""Names the workloads: fixed shapes, any shape written as FAMILY:SIZES, and recorded traces."""

from collections.abc import Callable

from capstan_ctypes import ROOT
from executor import BenchError
from models import Cnn, Lstm, Mlp, Model, Transformer

FAMILIES: dict[str, Callable[..., Model]] = {
    "mlp": Mlp,
    "lstm": Lstm,
    "cnn": Cnn,
    "transformer": Transformer,
}
SHAPE_SYNTAX = (
    "mlp:BATCH,WIDTH,WIDTH..., lstm:STEPS,INPUTS,HIDDEN, cnn:SIDE,C0,C1,C2[,BATCH] "
    "or transformer:SEQ,WIDTH,HEADS,BLOCKS[,BATCH]; layers/ before any writes it with layers"
)

RACE = {
    "tiny-mlp": "mlp:32,16,64,64,4",
    "mlp": "mlp:64,784,256,128,10",
    "lstm": "lstm:32,32,128",
    "cnn": "cnn:28,1,16,32",
    "transformer": "transformer:64,128,4,2",
    "wide-mlp": "mlp:256,1024,1024,1024,1024",
}

# Only layers can express these: flutter_ml's tapes take one image or sequence at a time.
BATCHED = {
    "cnn-batch-32": RACE["cnn"] + ",32",
    "transformer-batch-16": RACE["transformer"] + ",16",
}

# Before any model's name, this has it written with layers.
LAYERS = "layers/"

# The same families away from round numbers, to catch tuning that only fits the shapes above.
OTHER = {
    "tiny-mlp-odd": "mlp:19,13,37,51,3",
    "mlp-odd": "mlp:50,617,301,97,26",
    "mlp-batch-1": "mlp:1,784,256,128,10",
    "mlp-batch-1000": "mlp:1000,100,200,100,10",
    "wide-mlp-odd": "mlp:200,900,1100,1000,700",
    "lstm-odd": "lstm:21,17,75",
    "lstm-long": "lstm:100,8,48",
    "lstm-wide": "lstm:24,64,300",
    "cnn-odd": "cnn:23,3,11,21",
    "cnn-large": "cnn:64,3,32,64",
    "transformer-odd": "transformer:37,90,3,2",
    "transformer-long": "transformer:200,64,8,1",
}

MODELS = RACE | BATCHED | OTHER

TRACE_FOLDER = ROOT.parent / "shared" / "conformance" / "traces"
TRACES = {path.stem: path for path in sorted(TRACE_FOLDER.glob("speed_*.json"))}


def model_named(name: str) -> Model:
    name = name.removeprefix(LAYERS)
    family, _, text = MODELS.get(name, name).partition(":")
    try:
        sizes = [int(size) for size in text.split(",")]
        if min(sizes) < 1:
            raise ValueError("sizes must be positive")
        return FAMILIES[family](*sizes)
    except (KeyError, TypeError, ValueError) as error:
        known = ", ".join(MODELS)
        raise BenchError(f'"{name}" is not a model: use {known}, {SHAPE_SYNTAX}') from error


def uses_layers(name: str) -> bool:
    return name.startswith(LAYERS) or model_named(name).needs_layers
