"""Training steps beside PyTorch and JAX, and flutter_ml's recorded steps on their own."""

import statistics

import chart
from executor import BenchError
from isolate import usable_cores
from machine import peak_flops
from measure import Measurement, Settings, measure
from peers import time_peer
from table import Table, microseconds
from timing import Timing, losses_agree
from workloads import model_named


def memory_cells(ours: Measurement) -> list[str]:
    return [f"{size / 1e6:.1f}" for size in (ours["peak_bytes"], ours["tensor_bytes"])]


def check_losses(name: str, loss: float, rivals: dict[str, Timing]) -> None:
    for peer, timing in rivals.items():
        if not losses_agree(loss, timing["loss"]):
            raise BenchError(f"{name}: Capstan's loss is {loss}, but {peer} has {timing['loss']}")


def conditions(device: str, peak: float | None) -> str:
    if peak:
        return f"The FMA peak is {peak / 1e9:.0f} GFLOP/s."
    if device == "cuda":
        return "All are on the GPU without TF32, and PyTorch replays CUDA graphs."
    return f"Capstan is on {device}, and its peers are on the CPU."


def race(settings: Settings, names: list[str]) -> None:
    flops = {name: model_named(name).flops for name in names}
    peers = {peer: time_peer(peer, names, settings) for peer in settings.peers}
    peak = peak_flops() if settings.device == "cpu" else None
    table = Table(
        f"Microseconds a training step. {conditions(settings.device, peak)}",
        names,
        [*peers, "Capstan", "speed-up", "of peak", "first ms", "peak MB", "tensor MB"],
    )
    ratios = []
    medians: dict[str, dict[str, float]] = {}
    for name in names:
        ours = measure(settings, name)
        rivals = {peer: timings[name] for peer, timings in peers.items() if name in timings}
        check_losses(name, ours["loss"], rivals)
        if rivals:
            ratios.append(min(timing["median"] for timing in rivals.values()) / ours["median"])
            medians[name] = {side: t["median"] for side, t in (rivals | {"Capstan": ours}).items()}
        table.row(
            name,
            *(microseconds(rivals[peer]["median"]) if peer in rivals else "-" for peer in peers),
            microseconds(ours["median"]),
            f"{ratios[-1]:.2f}x" if rivals else "-",
            f"{flops[name] / ours['median'] / peak:.0%}" if peak else "-",
            f"{ours['first'] * 1e3:.1f}",
            *memory_cells(ours),
        )
    if ratios:
        mean = statistics.geometric_mean(ratios)
        print(f"\n{mean:.2f}x the fastest peer (geometric mean), worst {min(ratios):.2f}x")
        if settings.chart:
            chart.draw(settings.chart, medians, len(usable_cores()))


def traces(settings: Settings, names: list[str]) -> None:
    title = "Microseconds a training step recorded from flutter_ml."
    table = Table(title, names, ["Capstan", "peak MB", "tensor MB"])
    for name in names:
        ours = measure(settings, name)
        table.row(name, microseconds(ours["median"]), *memory_cells(ours))
