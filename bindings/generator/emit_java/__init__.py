"""The generated part of the Java package."""

from collections.abc import Sequence

from c_api import Api
from op_table import Op

from .enums import enums
from .ops import creation_ops, op_layers, tensor_ops
from .raw import raw_layer

FOLDER = "bindings/java/src/main/java"


def emit_java(api: Api, ops: Sequence[Op]) -> dict[str, str]:
    classes = {
        "raw/CApi": raw_layer(api),
        "TensorOps": tensor_ops(ops),
        "CreationOps": creation_ops(ops),
        "OpLayers": op_layers(ops),
        **dict(enums(api, ops)),
    }
    return {f"{FOLDER}/capstan/{name}.java": text for name, text in classes.items()}
