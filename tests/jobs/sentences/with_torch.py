"""with_torch.py FOLDER JOB.json RESULTS.npz CAPSTAN.npz, which has LoRA's first weights."""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from transformers import AutoTokenizer

from torch_minilm import add_lora, embed, load, training_step

folder, job = Path(sys.argv[1]), json.loads(Path(sys.argv[2]).read_bytes())
tokenizer = AutoTokenizer.from_pretrained(folder)


def tokenize(sentences):
    rows = tokenizer(sentences, padding=True, truncation=True, max_length=256, return_tensors="pt")
    return rows["input_ids"], rows["attention_mask"]


@torch.no_grad()
def vectors(model):
    return torch.cat([embed(model.eval(), *tokenize([text])) for text in job["sentences"]])


full, adapted = load(folder), load(folder)
results = {"vectors": vectors(full)}
add_lora(adapted)
for name, weight in np.load(sys.argv[4]).items():
    if ".down." in name:
        adapted.get_parameter(name).data = torch.tensor(weight)
for name, model in (("full", full), ("lora", adapted)):
    step = training_step(model.train(), job[name])
    halves = ([pair[side] for side in (0, 1) for pair in batch] for batch in job["batches"])
    results[f"{name} losses"] = [float(step(*tokenize(sentences))) for sentences in halves]
    results[f"{name} vectors"] = vectors(model)
np.savez(sys.argv[3], **results)
