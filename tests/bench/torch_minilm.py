"""The sentences example in PyTorch with transformers: its reference, and its benchmarks' peer."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from transformers import BertModel, logging

LORA_RANK, LORA_SCALE = 8, 2


def load(folder: Path) -> Any:
    logging.set_verbosity_error()
    model = BertModel.from_pretrained(folder, add_pooling_layer=False)
    for parameter in model.parameters():
        parameter.data = parameter.data.clone()  # out of the mapped file, so that it is counted
    return model


def add_lora(model: Any) -> None:
    def adapt(layer: Any, inputs: Any, output: Any) -> Any:
        return output + layer.up(layer.down(inputs[0]) * LORA_SCALE)

    model.requires_grad_(False)
    for block in model.encoder.layer:
        for layer in (block.attention.self.query, block.attention.self.value):
            layer.down = torch.nn.Linear(layer.in_features, LORA_RANK, bias=False)
            layer.up = torch.nn.Linear(LORA_RANK, layer.out_features, bias=False)
            torch.nn.init.zeros_(layer.up.weight)
            layer.register_forward_hook(adapt)


def embed(model: Any, ids: Any, mask: Any) -> Any:
    ids, mask = torch.as_tensor(ids), torch.as_tensor(mask)
    tokens = model(input_ids=ids, attention_mask=mask).last_hidden_state
    mean = (tokens * mask[:, :, None]).sum(1) / mask.sum(1, keepdim=True)
    return torch.nn.functional.normalize(mean)


def training_step(model: Any, lr: float) -> Callable[[Any, Any], Any]:
    adam = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], lr, fused=True)

    def step(ids: Any, mask: Any) -> Any:
        first, second = embed(model, ids, mask).chunk(2)
        loss = torch.nn.functional.cross_entropy(20 * first @ second.T, torch.arange(len(first)))
        loss.backward()
        adam.step()
        adam.zero_grad()
        return loss.detach()

    return step
