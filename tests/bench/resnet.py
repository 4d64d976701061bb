"""timm's ResNet-18, as a Capstan module and as an ONNX graph."""

from collections.abc import Mapping
from typing import Any

import capstan as cs
from capstan import nn

# Each block's name, inputs, outputs and stride.
BLOCKS = [
    (f"layer{stage + 1}.{place}", width // stride, width, stride)
    for stage, width in enumerate((64, 128, 256, 512))
    for place, stride in enumerate((2 if stage > 0 else 1, 1))
]


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        shortcut = [nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)]
        self.downsample = nn.Sequential(*shortcut) if stride > 1 else None

    def forward(self, x: cs.Tensor) -> cs.Tensor:
        y = self.bn2(self.conv2(cs.relu(self.bn1(self.conv1(x)))))
        return cs.relu(y + (self.downsample(x) if self.downsample else x))


class ResNet(nn.Module):
    def __init__(self) -> None:
        self.conv1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.pool = nn.MaxPool2d(3, 2, 1)
        blocks = [Block(*sizes) for _, *sizes in BLOCKS]
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(*blocks[first : first + 2]) for first in range(0, len(blocks), 2)
        )
        self.fc = nn.Linear(512, 1000)

    def forward(self, x: cs.Tensor) -> cs.Tensor:
        x = self.pool(cs.relu(self.bn1(self.conv1(x))))
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        logits: cs.Tensor = self.fc(cs.mean(x, axis=(2, 3)))
        return logits


def as_onnx(weights: Mapping[str, Any], batch: int) -> bytes:
    from onnx import TensorProto, helper, numpy_helper

    nodes: list[Any] = []

    def add(op: str, *inputs: str, **attributes: Any) -> str:
        nodes.append(helper.make_node(op, inputs, [f"t{len(nodes)}"], **attributes))
        return f"t{len(nodes) - 1}"

    def convolve(x: str, conv: str, norm: str, stride: int) -> str:
        pads = [weights[f"{conv}.weight"].shape[-1] // 2] * 4
        y = add("Conv", x, f"{conv}.weight", strides=[stride] * 2, pads=pads)
        parts = ("weight", "bias", "running_mean", "running_var")
        return add("BatchNormalization", y, *(f"{norm}.{part}" for part in parts))

    x = add("Relu", convolve("x", "conv1", "bn1", 2))
    x = add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for name, _, _, stride in BLOCKS:
        y = add("Relu", convolve(x, f"{name}.conv1", f"{name}.bn1", stride))
        y = convolve(y, f"{name}.conv2", f"{name}.bn2", 1)
        if stride > 1:
            x = convolve(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        x = add("Relu", add("Add", y, x))
    x = add("Gemm", add("Flatten", add("GlobalAveragePool", x)), "fc.weight", "fc.bias", transB=1)
    graph = helper.make_graph(
        nodes,
        "resnet18",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [batch, 3, 224, 224])],
        [helper.make_tensor_value_info(x, TensorProto.FLOAT, [batch, 1000])],
        [numpy_helper.from_array(w, name) for name, w in weights.items() if w.ndim > 0],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return bytes(model.SerializeToString())
