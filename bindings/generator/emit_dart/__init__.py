"""The generated part of the Dart package."""

from collections.abc import Sequence

from c_api import Api
from op_table import Op

from .enums import enums
from .ops import functions, methods, op_layer, records
from .raw import raw_layer

FOLDER = "bindings/dart/lib/src/generated"


def emit_dart(api: Api, ops: Sequence[Op]) -> dict[str, str]:
    return {
        f"{FOLDER}/c_api.dart": raw_layer(api),
        f"{FOLDER}/enums.dart": enums(api, ops),
        f"{FOLDER}/ops.dart": functions(ops),
        f"{FOLDER}/tensor_ops.dart": methods(ops),
        f"{FOLDER}/records.dart": records(ops),
        f"{FOLDER}/op_layer.dart": op_layer(ops),
    }
