"""The README's chart."""

import math
from collections.abc import Mapping
from pathlib import Path

from machine import cpu_name

LABELS = {"torch": "PyTorch", "compile": "torch.compile", "jax": "JAX"}
COLOURS = {"torch": "#c9ccd1", "compile": "#9aa0a8", "jax": "#666d77", "Capstan": "#0b6bcb"}


def draw(path: Path, seconds: Mapping[str, Mapping[str, float]], cores: int) -> None:
    """`seconds` has each workload's step time for Capstan, and for the peers that ran it."""
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.4), layout="tight")
    axes = figure.subplots()
    sides = [side for side in COLOURS if any(side in times for times in seconds.values())]
    for place, side in enumerate(sides):
        speeds = [
            min(t for peer, t in times.items() if peer in LABELS) / times.get(side, math.inf)
            for times in seconds.values()
        ]
        lefts = [group + (place + 0.5 - len(sides) / 2) * 0.2 for group in range(len(speeds))]
        bars = axes.bar(lefts, speeds, 0.2, label=LABELS.get(side, side), color=COLOURS[side])
    axes.bar_label(bars, fmt="%.1fx")
    axes.set_xticks(range(len(seconds)), list(seconds), fontsize=8)
    axes.set_ylabel("speed over the fastest peer")
    axes.set_title(f"A training step on {cores} cores ({cpu_name()})")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "capstan"}):
        figure.savefig(path, metadata=dict.fromkeys(("Date", "Creator", "Type", "Format")))
