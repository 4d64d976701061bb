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
    hidden_dropout_prob: float
    attention_probs_dropout_prob: float


class Embeddings(nn.Module):
    def __init__(self, config: Config) -> None:
        self.word_embeddings = nn.Embedding(config.vocab_size, config.hidden_size)
        self.position_embeddings = nn.Embedding(config.max_position_embeddings, config.hidden_size)
        self.token_type_embeddings = nn.Embedding(config.type_vocab_size, config.hidden_size)
        self.LayerNorm = nn.LayerNorm(config.hidden_size, config.layer_norm_eps)
        self.dropout = nn.Dropout(config.hidden_dropout_prob)

    def forward(self, ids: cs.Tensor) -> cs.Tensor:
        places = self.position_embeddings.weight[: ids.shape[1]]
        first_type = self.token_type_embeddings.weight[0]
        return self.dropout(self.LayerNorm(self.word_embeddings(ids) + (places + first_type)))


class Output(nn.Module):
    def __init__(self, inputs: int, config: Config) -> None:
        self.dense = nn.Linear(inputs, config.hidden_size)
        self.LayerNorm = nn.LayerNorm(config.hidden_size, config.layer_norm_eps)
        self.dropout = nn.Dropout(config.hidden_dropout_prob)

    def forward(self, x: cs.Tensor, residual: cs.Tensor) -> cs.Tensor:
        return self.LayerNorm(self.dropout(self.dense(x)) + residual)


class LoRA(nn.Module):
    """A linear layer plus a change of low rank, which starts at zero."""

    def __init__(self, base: nn.Module, width: int, rank: int, alpha: float) -> None:
        self.base, self.scale = base, alpha / rank
        self.down = nn.Linear(width, rank, bias=False)
        self.up = nn.Parameter(cs.zeros((width, rank)))

    def forward(self, x: cs.Tensor) -> cs.Tensor:
        return cs.add(self.base(x), cs.linear(self.down(x) * self.scale, self.up))


class Attention(nn.Module):
    def __init__(self, config: Config) -> None:
        width = config.hidden_size
        self.heads, self.dropout = config.num_attention_heads, config.attention_probs_dropout_prob
        self.query: nn.Module = nn.Linear(width, width)
        self.key: nn.Module = nn.Linear(width, width)
        self.value: nn.Module = nn.Linear(width, width)

    def forward(self, x: cs.Tensor, mask: cs.Tensor) -> cs.Tensor:
        query, key, value = (
            cs.permute_dims(cs.reshape(project(x), (*x.shape[:2], self.heads, -1)), (0, 2, 1, 3))
            for project in (self.query, self.key, self.value)
        )
        mixed = cs.attention(query, key, value, mask, dropout=self.dropout if self.training else 0)
        return cs.reshape(cs.permute_dims(mixed, (0, 2, 1, 3)), x.shape)


class Block(nn.Module):
    def __init__(self, config: Config) -> None:
        self.attention: dict[str, nn.Module] = {
            "self": Attention(config),
            "output": Output(config.hidden_size, config),
        }
        self.intermediate = {"dense": nn.Linear(config.hidden_size, config.intermediate_size)}
        self.output = Output(config.intermediate_size, config)

    def forward(self, x: cs.Tensor, mask: cs.Tensor) -> cs.Tensor:
        x = self.attention["output"](self.attention["self"](x, mask), x)
        return self.output(cs.gelu(self.intermediate["dense"](x)), x)


class MiniLM(nn.Module):
    def __init__(self, folder: Path) -> None:
        settings = json.loads((folder / "config.json").read_bytes())
        self.config = config = Config(**{f.name: settings[f.name] for f in fields(Config)})
        self.embeddings = Embeddings(config)
        self.encoder = {"layer": [Block(config) for _ in range(config.num_hidden_layers)]}
        cs.load_checkpoint(folder / "model.safetensors", self, allow_extra=True)

    def add_lora(self, rank: int = 8, alpha: float = 16) -> None:
        """Freezes it, and gives its queries and values adapters to train."""
        self.freeze()
        for block in self.encoder["layer"]:
            attention = block.attention["self"]
            for name in ("query", "value"):
                adapted = LoRA(getattr(attention, name), self.config.hidden_size, rank, alpha)
                setattr(attention, name, adapted)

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
