"""Capstan's benchmarks. Run them with `./dev bench [SUITE...] [--only WORKLOAD...]`.

suites:
  race      eight training steps beside PyTorch, torch.compile and JAX (the default)
  layers    six of them written with layers, beside the same as flutter_ml tapes
  other     the same families in twelve other shapes
  traces    steps recorded from flutter_ml, where ../shared has them
  ops       single ops, small and large, beside NumPy and PyTorch
  gemm      matrix products beside OpenBLAS
  linalg    large factorisations and batches of small solves, beside NumPy and PyTorch
  sparse    sparse products, CG and reading Matrix Market, beside SciPy and PyTorch
  inference ResNet-18 and MiniLM with frozen weights, beside ONNX Runtime
  finetune  MiniLM's training steps and a search by top-k, beside PyTorch with transformers
  passes    each workload with each plan optimisation switched off in turn
  steady    drift, contention, compile and growth, which can also be run one by one:
              step time after a long run, beside a busy process, of a long tape's first run,
              and time at ten times the usual size
  launches  instructions and kernel launches a step, on OpenCL unless --device says cuda
  languages each family of features through C and each package, beside its best peer
  plan      the kernels that a workload compiles to
  profile   the time that each of them takes
"""

import argparse
import fnmatch
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import suite_explain
import suite_finetune
import suite_gemm
import suite_growth
import suite_inference
import suite_languages
import suite_launches
import suite_layers
import suite_linalg
import suite_ops
import suite_passes
import suite_race
import suite_sparse
import suite_steady
from capstan_ctypes import ROOT
from executor import BenchError, Executor
from machine import cpu_name
from measure import Settings
from peers import PEERS
from workloads import BATCHED, LAYERS, MODELS, OTHER, RACE, SHAPE_SYNTAX, TRACES

DEFAULT_LIBRARY = ROOT / "build" / "lib" / "libcapstan.so"
DEVICES = ("cpu", "cuda", "opencl")
# They time calls without waiting for the results.
CPU_SUITES = ("ops", "gemm", "linalg", "sparse", "finetune", "languages")


@dataclass(frozen=True)
class Suite:
    run: Callable[[Settings, list[str]], None]
    defaults: list[str]
    choices: list[str]  # what a pattern can match

    def select(self, patterns: list[str] | None) -> list[str]:
        """A pattern that matches nothing is passed on, for the suite to read as a shape."""
        if not patterns:
            return self.defaults
        names = [name for p in patterns for name in fnmatch.filter(self.choices, p) or [p]]
        return list(dict.fromkeys(names))


EVERY_WORKLOAD = [*MODELS, *(LAYERS + name for name in RACE), *TRACES]
SUITES = {
    "race": Suite(suite_race.race, [*RACE, *BATCHED], [*MODELS]),
    "layers": Suite(suite_layers.layers, [*RACE], [*RACE, *OTHER]),
    "other": Suite(suite_race.race, [*OTHER], [*OTHER]),
    "traces": Suite(suite_race.traces, [*TRACES], [*TRACES]),
    "ops": Suite(suite_ops.ops, ["*"], []),
    "gemm": Suite(suite_gemm.gemm, suite_gemm.PRODUCTS, suite_gemm.PRODUCTS),
    "linalg": Suite(suite_linalg.linalg, suite_linalg.WORKLOADS, suite_linalg.WORKLOADS),
    "sparse": Suite(suite_sparse.sparse, suite_sparse.WORKLOADS, suite_sparse.WORKLOADS),
    "inference": Suite(suite_inference.inference, suite_inference.WORKLOADS, []),
    "finetune": Suite(suite_finetune.finetune, suite_finetune.WORKLOADS, suite_finetune.WORKLOADS),
    "passes": Suite(suite_passes.passes, [*RACE, *TRACES], EVERY_WORKLOAD),
    "drift": Suite(suite_steady.long_run, ["tiny-mlp", "cnn"], EVERY_WORKLOAD),
    "contention": Suite(suite_steady.contention, [*RACE], EVERY_WORKLOAD),
    "compile": Suite(lambda settings, _: suite_steady.long_tapes(settings), ["lstm"], []),
    "growth": Suite(suite_growth.growth, [*suite_growth.JOBS], [*suite_growth.JOBS]),
    "languages": Suite(
        suite_languages.languages, [*suite_languages.PROGRAMS], suite_languages.WORKLOADS
    ),
    "launches": Suite(suite_launches.launches, [*RACE], EVERY_WORKLOAD),
    "plan": Suite(suite_explain.plan, [*RACE], EVERY_WORKLOAD),
    "profile": Suite(suite_explain.profile, [*RACE], EVERY_WORKLOAD),
}
GROUPS = {"steady": ["drift", "contention", "compile", "growth"]}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("suites", nargs="*", default=["race"], metavar="SUITE")
    parser.add_argument(
        "--only",
        nargs="+",
        metavar="WORKLOAD",
        help=f"names, patterns such as 'lstm*', or shapes: {SHAPE_SYNTAX}; for gemm, MxNxK-nt; "
        "for ops, families or ops; for languages, those and cases such as '*/large'",
    )
    parser.add_argument("--peers", default=",".join(PEERS), help="some of %(default)s, or none")
    inherited = os.environ.get("CAPSTAN_BACKEND")
    parser.add_argument(
        "--device",
        choices=DEVICES,
        default=inherited if inherited in DEVICES else "cpu",
        help="Capstan's back end; cuda puts the peers on the GPU too",
    )
    parser.add_argument("--seconds", type=float, default=1.0, help="for each measurement")
    parser.add_argument("--steps", type=int, default=1_000_000, help="of the long run")
    parser.add_argument("--library", type=Path, default=DEFAULT_LIBRARY, help="another build")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the race, as SVG")
    options = parser.parse_args()

    options.suites = [name for word in options.suites for name in GROUPS.get(word, [word])]
    options.peers = [] if options.peers == "none" else options.peers.split(",")
    for kind, given, known in (("suite", options.suites, SUITES), ("peer", options.peers, PEERS)):
        if unknown := [name for name in given if name not in known]:
            parser.error(f'unknown {kind} "{unknown[0]}": see --help')
    if options.device != "cpu" and (names := [s for s in options.suites if s in CPU_SUITES]):
        parser.error(f"the {names[0]} suite runs only on the CPU")
    if not options.library.is_file():
        parser.error(f"there is no library at {options.library}")
    return options


def main() -> None:
    options = parse_arguments()
    library = str(options.library.resolve())
    settings = Settings(
        library, options.seconds, options.peers, options.steps, options.device, options.chart
    )
    os.environ["CAPSTAN_BACKEND"] = options.device
    print(f"{cpu_name()}; {Executor(library).describe()}", flush=True)
    for name in options.suites:
        if workloads := SUITES[name].select(options.only):
            SUITES[name].run(settings, workloads)
        else:
            print(f"\nSkipping {name}, which has no workloads here.")


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"bench: {error}")
