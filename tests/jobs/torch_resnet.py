"""ResNet-18 in PyTorch: `torch_resnet.py WEIGHTS_AND_IMAGES.npz LOGITS.npy`."""

import sys

import numpy as np
import torch
from torch.nn import functional

given = {name: torch.from_numpy(array) for name, array in np.load(sys.argv[1]).items()}


def convolve(x, conv, norm, stride):
    weight = given[f"{conv}.weight"]
    y = functional.conv2d(x, weight, stride=stride, padding=weight.shape[-1] // 2)
    parts = ("running_mean", "running_var", "weight", "bias")
    return functional.batch_norm(y, *(given[f"{norm}.{part}"] for part in parts))


def block(x, name, stride):
    y = convolve(x, f"{name}.conv1", f"{name}.bn1", stride).relu()
    if stride > 1:
        x = convolve(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
    return (convolve(y, f"{name}.conv2", f"{name}.bn2", 1) + x).relu()


mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
x = (
    functional.interpolate(given["images"][:, None] / 255, 224, mode="bilinear") - mean
) / deviation
x = functional.max_pool2d(convolve(x, "conv1", "bn1", 2).relu(), 3, 2, 1)
for stage in range(1, 5):
    x = block(block(x, f"layer{stage}.0", 2 if stage > 1 else 1), f"layer{stage}.1", 1)
np.save(sys.argv[2], functional.linear(x.mean((2, 3)), given["fc.weight"], given["fc.bias"]))
