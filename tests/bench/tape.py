"""Encodes the instructions that the benchmarks use. docs/opcodes.md has their meanings."""

import struct

Operand = str | int | float
Instruction = tuple[Operand, ...]  # the opcode's name, then its operands

# Operand kinds: t tensor, i integer, f float, b flag.
OPCODES = {
    "COPY": (6, "tt"),
    "FILL": (8, "tf"),
    "ZERO_GRAD": (10, "t"),
    "ADD": (100, "ttt"),
    "ADD_INTO": (102, "tt"),
    "MULTIPLY": (110, "ttt"),
    "MULTIPLY_BACKWARD": (111, "ttt"),
    "MATMUL": (200, "tttbbffb"),
    "TRANSPOSE": (202, "tt"),
    "BROADCAST_ADD": (204, "ttt"),
    "SCALE_MATRIX": (206, "ttf"),
    "SCALE_MATRIX_BACKWARD": (207, "ttf"),
    "RELU": (300, "tt"),
    "RELU_BACKWARD": (301, "ttt"),
    "SIGMOID": (302, "tt"),
    "SIGMOID_BACKWARD": (303, "ttt"),
    "TANH": (304, "tt"),
    "TANH_BACKWARD": (305, "ttt"),
    "GELU_FORWARD": (306, "tt"),
    "GELU_BACKWARD": (307, "ttt"),
    "SOFTMAX_FORWARD": (308, "tt"),
    "SOFTMAX_BACKWARD": (309, "ttt"),
    "MSE_LOSS_FORWARD": (400, "ttt"),
    "MSE_LOSS_BACKWARD": (401, "tttt"),
    "ADAM_UPDATE": (502, "ttttffffif"),
    "SUM_REDUCE_COLUMNS": (602, "tt"),
    "SLICE_ROW": (700, "tti"),
    "SLICE_ROW_BACKWARD": (701, "tti"),
    "SLICE_COLUMN": (702, "ttii"),
    "SLICE_COLUMN_BACKWARD": (703, "ttii"),
    "CONCATENATE": (706, "ttti"),
    "CONCATENATE_BACKWARD": (707, "tttii"),
    "CONV2D_MULTI_FORWARD": (804, "ttttiiiiiiii"),
    "CONV2D_MULTI_BACKWARD_INPUT": (805, "tttiiiiiiii"),
    "CONV2D_MULTI_BACKWARD_WEIGHT": (807, "ttttiiiiiiii"),
    "LAYER_NORM_FORWARD": (824, "ttttttf"),
    "LAYER_NORM_BACKWARD": (825, "tttttttt"),
}
SCALAR_FORMATS = {"i": "<i", "f": "<f", "b": "<?"}


def encode_operand(kind: str, value: Operand) -> bytes:
    if kind == "t":
        name = str(value).encode()
        return struct.pack("<H", len(name)) + name
    return struct.pack(SCALAR_FORMATS[kind], value)


def encode(*instructions: Instruction) -> bytes:
    parts = []
    for name, *operands in instructions:
        code, kinds = OPCODES[str(name)]
        parts.append(encode_operand("i", code))
        parts += [encode_operand(*pair) for pair in zip(kinds, operands, strict=True)]
    return b"".join(parts)
