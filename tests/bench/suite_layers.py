"""Each model written with layers, beside the same model as the tapes that flutter_ml sends."""

from executor import BenchError
from measure import Settings, measure
from table import Table, microseconds
from timing import losses_agree
from workloads import LAYERS, uses_layers


def layers(settings: Settings, names: list[str]) -> None:
    table = Table(
        "Microseconds a training step, and peak memory, as flutter_ml tapes and with layers.",
        names,
        ["tapes", "layers", "speed-up", "first ms", "tapes MB", "layers MB"],
    )
    for name in names:
        if uses_layers(name):
            raise BenchError(f"{name} has no flutter_ml tapes: time it with the race suite")
        tapes, ours = measure(settings, name), measure(settings, LAYERS + name)
        if not losses_agree(ours["loss"], tapes["loss"]):
            raise BenchError(f"{name}: the loss is {ours['loss']}, but {tapes['loss']} as tapes")
        table.row(
            name,
            microseconds(tapes["median"]),
            microseconds(ours["median"]),
            f"{tapes['median'] / ours['median']:.2f}x",
            f"{ours['first'] * 1e3:.1f}",
            *(f"{m['peak_bytes'] / 1e6:.2f}" for m in (tapes, ours)),
        )
