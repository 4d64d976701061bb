"""Embeds sentences, searches 100,000 vectors, and fine-tunes the model in full and with LoRA.

pip install "tokenizers>=1" huggingface_hub
python sentences.py [FOLDER or NAME]
"""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from tokenizers import Padding, Tokenizer, Truncation

import capstan as cs
from minilm import MiniLM

NAME = "sentence-transformers/all-MiniLM-L6-v2"
FILES = ["config.json", "model.safetensors", "tokenizer.json"]
MAX_TOKENS = 256
# Questions to a ship's crew, whose answers have few words in common with them.
PAIRS = [
    ("How do we raise the anchor?", "Put the bars in the capstan and walk it round."),
    ("Where is dinner cooked?", "Try the galley, just behind the foremast."),
    ("How deep is it here?", "The lead line shows six fathoms."),
    ("A storm is coming. What now?", "Reef the topsails and batten down the hatches."),
    ("How fast are we going?", "Seven knots, by the log."),
    ("Where do I sleep?", "Sling your hammock on the lower deck."),
    ("There is water in the hold!", "All hands to the pumps."),
    ("What time is it?", "Eight bells have just been struck."),
]


def find_model(folder_or_name: str) -> Path:
    folder = Path(folder_or_name)
    if not folder.is_dir():
        folder = Path(snapshot_download(folder_or_name, allow_patterns=FILES))
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        raise FileNotFoundError(f"{folder} has no {' or '.join(missing)}")
    return folder


def pair_loss(vectors: cs.Tensor) -> cs.Tensor:
    """How badly each vector of the first half picks out its partner in the second."""
    count = len(vectors) // 2
    return cs.cross_entropy(20 * vectors[:count] @ vectors[count:].T, cs.arange(count))


def training_step(model: MiniLM, lr: float) -> Callable[..., cs.Tensor]:
    adam = cs.optim.AdamW(model, lr)

    @cs.jit
    def step(ids: cs.Tensor, mask: cs.Tensor) -> cs.Tensor:
        loss = pair_loss(model(ids, mask))
        adam.minimize(loss)
        return loss

    return step


class Encoder:
    def __init__(self, folder: Path) -> None:
        self.model = MiniLM(folder).freeze()
        self._forward = cs.jit(self.model)
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.truncation = Truncation(MAX_TOKENS)
        # Each shape is recorded once, so lengths are rounded up to make fewer of them.
        tokenizer.padding = Padding(pad_to_multiple_of=8)
        self._tokenizer = tokenizer.compile()

    def tokenize(self, sentences: Sequence[str]) -> tuple[NDArray[Any], NDArray[Any]]:
        rows = self._tokenizer.encode_batch(list(sentences))
        return np.array([r.ids for r in rows]), np.array([r.attention_mask for r in rows], bool)

    def embed(self, sentences: Sequence[str], batch_size: int = 32) -> cs.Tensor:
        """A unit vector for each. Those of similar lengths share a batch, to save on padding."""
        self.model.eval()
        vectors = np.empty((len(sentences), self.model.config.hidden_size), np.float32)
        order = np.argsort([len(sentence) for sentence in sentences])
        for start in range(0, len(order), batch_size):
            places = order[start : start + batch_size]
            vectors[places] = self._forward(*self.tokenize([sentences[i] for i in places]))
        return cs.asarray(vectors)

    def fine_tune(self, batches: Sequence[Sequence[tuple[str, str]]], lr: float) -> list[float]:
        """Trains whatever is not frozen, for a step on each batch of pairs. Returns the losses."""
        step = training_step(self.model.train(), lr)
        halves = ([pair[side] for side in (0, 1) for pair in batch] for batch in batches)
        return [float(step(*self.tokenize(sentences))) for sentences in halves]


def search(queries: cs.Tensor, vectors: cs.Tensor, k: int) -> tuple[cs.Tensor, cs.Tensor]:
    """The k highest cosines for each query, and the places of those vectors."""
    return cs.top_k(cs.linear(queries, vectors), k)


def count_answered(encoder: Encoder, others: cs.Tensor) -> int:
    """How many of the questions find their own answer first, among those and the other vectors."""
    questions, answers = (encoder.embed(side) for side in zip(*PAIRS, strict=True))
    _, places = search(questions, cs.concat([answers, others]), k=5)
    return int(cs.sum(places[:, 0] == cs.arange(len(PAIRS))))


def main() -> None:
    parser = argparse.ArgumentParser(description="Embeds, searches and fine-tunes.")
    parser.add_argument("model", nargs="?", default=NAME, help="a folder, or a Hugging Face name")
    folder = find_model(parser.parse_args().model)

    encoder = Encoder(folder)
    # Random directions stand in for the rest of a large collection.
    others = cs.random_normal((100_000 - len(PAIRS), encoder.model.config.hidden_size))
    others /= cs.linalg.vector_norm(others, axis=1, keepdims=True)
    print(f"pretrained: {count_answered(encoder, others)} of {len(PAIRS)} answers found")

    adapted = Encoder(folder)
    adapted.model.add_lora()
    encoder.model.freeze(frozen=False)
    for name, tuned, lr in (("in full", encoder, 2e-5), ("with LoRA", adapted, 1e-3)):
        losses = tuned.fine_tune([PAIRS] * 15, lr)
        found = count_answered(tuned, others)
        print(f"{name}: loss {losses[0]:.3f} -> {losses[-1]:.3f}, {found} of {len(PAIRS)} found")


if __name__ == "__main__":
    main()
