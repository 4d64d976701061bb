"""all-MiniLM-L6-v2, or another BERT, with the tensor names of its safetensors file."""

import json
from dataclasses import dataclass, fields
from pathlib import Path

import capstan as cs
from capstan import nn


@dataclass(frozen=True)
class Config:
    vocab_size: int
    max_position_embeddings: int
    type_vocab_size: int
    hidden_size: int
    intermediate_size: int
    num_attention_heads: int
    num_hidden_layers: int
    layer_norm_eps: float


class Embeddings(nn.Module):
    def __init__(self, config: Config) -> None:
        self.word_embeddings = nn.Embedding(config.vocab_size, config.hidden_size)
        self.position_embeddings = nn.Embedding(config.max_position_embeddings, config.hidden_size)
        self.token_type_embeddings = nn.Embedding(config.type_vocab_size, config.hidden_size)
        self.LayerNorm = nn.LayerNorm(config.hidden_size, config.layer_norm_eps)

    def forward(self, ids: cs.Tensor) -> cs.Tensor:
        places = self.position_embeddings.weight[: ids.shape[1]]
        first_type = self.token_type_embeddings.weight[0]
        return self.LayerNorm(self.word_embeddings(ids) + (places + first_type))


class Output(nn.Module):
    def __init__(self, inputs: int, config: Config) -> None:
        self.dense = nn.Linear(inputs, config.hidden_size)
        self.LayerNorm = nn.LayerNorm(config.hidden_size, config.layer_norm_eps)

    def forward(self, x: cs.Tensor, residual: cs.Tensor) -> cs.Tensor:
        return self.LayerNorm(self.dense(x) + residual)


class Block(nn.Module):
    def __init__(self, config: Config) -> None:
        width = config.hidden_size
        self.heads = config.num_attention_heads
        projections = {name: nn.Linear(width, width) for name in ("query", "key", "value")}
        self.attention = {"self": projections, "output": Output(width, config)}
        self.intermediate = {"dense": nn.Linear(width, config.intermediate_size)}
        self.output = Output(config.intermediate_size, config)

    def forward(self, x: cs.Tensor, mask: cs.Tensor) -> cs.Tensor:
        query, key, value = (
            cs.permute_dims(cs.reshape(project(x), (*x.shape[:2], self.heads, -1)), (0, 2, 1, 3))
            for project in self.attention["self"].values()
        )
        mixed = cs.permute_dims(cs.attention(query, key, value, mask), (0, 2, 1, 3))
        x = self.attention["output"](cs.reshape(mixed, x.shape), x)
        return self.output(cs.gelu(self.intermediate["dense"](x)), x)


class MiniLM(nn.Module):
    def __init__(self, folder: Path) -> None:
        settings = json.loads((folder / "config.json").read_bytes())
        config = Config(**{field.name: settings[field.name] for field in fields(Config)})
        self.embeddings = Embeddings(config)
        self.encoder = {"layer": [Block(config) for _ in range(config.num_hidden_layers)]}
        self.load_state_dict(cs.load_safetensors(folder / "model.safetensors"), allow_extra=True)

    def tokens(self, ids: cs.Tensor, mask: cs.Tensor) -> cs.Tensor:
        """A vector for each token. The boolean `mask` is false on padding."""
        x = self.embeddings(ids)
        for block in self.encoder["layer"]:
            x = block(x, mask[:, None, None, :])
        return x

    def forward(self, ids: cs.Tensor, mask: cs.Tensor) -> cs.Tensor:
        """A unit vector for each sentence: the direction of the mean of its tokens."""
        total = cs.sum(cs.where(mask[:, :, None], self.tokens(ids, mask), 0.0), axis=1)
        return total / cs.linalg.vector_norm(total, axis=-1, keepdims=True)
