"""The same training steps in PyTorch, torch.compile and JAX, and the environment they run in."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from capstan_ctypes import ROOT
from executor import BenchError
from isolate import call_isolated, usable_cores
from measure import Settings
from models import Model
from timing import ADAM, Step, Timing, time_training
from workloads import model_named

PEERS = ("torch", "compile", "jax")
DEFAULT_ENVIRONMENT = ROOT / ".cache" / "peers"
TRANSFORMERS = "transformers==5.27.1"
GPU_VARIABLES = {
    "JAX_PLATFORMS": "cuda",
    "JAX_DEFAULT_MATMUL_PRECISION": "highest",
    "NVIDIA_TF32_OVERRIDE": "0",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
}
STEPS_BEFORE_CAPTURE = 2  # few enough that the checked loss depends on a replayed update

Train = Callable[[Any, Any], Any]  # PyTorch's (x, y) -> loss, with one update


def install_peers(prefix: Path) -> None:
    print(f"Installing PyTorch and JAX in {prefix}", file=sys.stderr)
    shutil.rmtree(prefix, ignore_errors=True)
    commands: list[list[str | Path]]
    if shutil.which("micromamba"):
        packages = ["python=3.12", "pytorch-cpu", "jaxlib=*=cpu*", "jax"]
        commands = [["micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", *packages]]
    else:
        commands = [
            [sys.executable, "-m", "venv", prefix],
            [prefix / "bin" / "pip", "install", "torch", "jax", "setuptools"],
        ]
    for command in commands:
        if subprocess.run(command, stdout=sys.stderr, check=False).returncode:
            raise BenchError("could not install the peers: set CAPSTAN_PEERS, or use --peers none")


def peers_python() -> str:
    """The interpreter that has the peers, which are installed on first use."""
    if chosen := os.environ.get("CAPSTAN_PEERS"):
        python = Path(chosen) / "bin" / "python"
        if not python.exists():
            raise BenchError(f"CAPSTAN_PEERS is {chosen}, but there is no {python}")
        return str(python)
    complete = DEFAULT_ENVIRONMENT / ".complete"
    if not complete.exists():
        install_peers(DEFAULT_ENVIRONMENT)
        complete.touch()
    return str(DEFAULT_ENVIRONMENT / "bin" / "python")


def with_package(requirement: str) -> tuple[str, dict[str, str]]:
    """The peers' interpreter, and variables that add NAME==VERSION, which is kept apart from it."""
    python = peers_python()
    folder = DEFAULT_ENVIRONMENT.with_name(requirement.partition("==")[0])
    complete, wanted = folder / ".complete", f"{requirement} for {python}"
    if not complete.exists() or complete.read_text() != wanted:
        shutil.rmtree(folder, ignore_errors=True)
        install = [python, "-m", "pip", "install", "--quiet", "--target", str(folder), requirement]
        if subprocess.run(install, stdout=sys.stderr, check=False).returncode:
            raise BenchError(f"could not install {wanted}")
        complete.write_text(wanted)
    return python, {"PYTHONPATH": str(folder)}


def with_transformers() -> tuple[str, dict[str, str]]:
    python, variables = with_package(TRANSFORMERS)
    return python, variables | {"HF_HUB_DISABLE_PROGRESS_BARS": "1"}


def torch_training(model: Model, compiled: bool, on_gpu: bool) -> Train:
    import torch

    rate, beta1, beta2, epsilon = ADAM
    device = "cuda" if on_gpu else "cpu"
    params = [torch.tensor(w, device=device, requires_grad=True) for w in model.peer_weights()]
    adam = torch.optim.Adam(params, rate, (beta1, beta2), epsilon, fused=True, capturable=on_gpu)

    def eager_loss(x: Any, y: Any) -> Any:
        return torch.nn.functional.mse_loss(model.torch(torch, params, x), y)

    loss_of = eager_loss
    if compiled:
        torch.compiler.reset()  # or, after eight models, it quietly stops compiling
        loss_of = torch.compile(eager_loss, dynamic=False)

    def train(x: Any, y: Any) -> Any:
        loss = loss_of(x, y)
        loss.backward()
        adam.step()
        adam.zero_grad()
        return loss.detach()

    return train


def as_cuda_graph(train: Train, example: tuple[Any, Any]) -> Train:
    """The first steps are the warm-up that a capture needs, so that no update is an extra one."""
    import torch

    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    inputs = [tensor.cuda() for tensor in example]
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    steps, captured_loss = 0, None

    def replay(x: Any, y: Any) -> Any:
        nonlocal steps, captured_loss
        steps += 1
        inputs[0].copy_(x, non_blocking=True)
        inputs[1].copy_(y, non_blocking=True)
        if steps <= STEPS_BEFORE_CAPTURE:
            torch.cuda.synchronize()
            with torch.cuda.stream(stream):
                loss = train(*inputs)
            torch.cuda.synchronize()
            return loss
        if captured_loss is None:
            with torch.cuda.graph(graph, stream=stream):
                captured_loss = train(*inputs)
        graph.replay()
        return captured_loss

    return replay


def torch_step(model: Model, compiled: bool, on_gpu: bool) -> Step:
    import torch

    batches = [(torch.from_numpy(x), torch.from_numpy(y)) for x, y in model.batches()]
    train = torch_training(model, compiled, on_gpu)
    if on_gpu:
        train = as_cuda_graph(train, batches[0])
    return lambda _number, batch: float(train(*batches[batch]).item())


def jax_step(model: Model) -> Step:
    import jax

    jax.config.update("jax_cpu_enable_async_dispatch", False)
    jnp, tree_map = jax.numpy, jax.tree_util.tree_map
    rate, beta1, beta2, epsilon = ADAM

    def loss_of(params: Any, x: Any, y: Any) -> Any:
        return jnp.mean((model.jax(jax, params, x) - y) ** 2)

    def update(state: Any, number: Any, x: Any, y: Any) -> Any:
        def descend(w: Any, m: Any, v: Any) -> Any:
            mean, variance = m / (1 - beta1**number), v / (1 - beta2**number)
            return w - rate * mean / (jnp.sqrt(variance) + epsilon)

        params, ms, vs = state
        loss, grads = jax.value_and_grad(loss_of)(params, x, y)
        ms = tree_map(lambda m, g: beta1 * m + (1 - beta1) * g, ms, grads)
        vs = tree_map(lambda v, g: beta2 * v + (1 - beta2) * g * g, vs, grads)
        return (tree_map(descend, params, ms, vs), ms, vs), loss

    compiled_update = jax.jit(update, donate_argnums=0)
    params = [jnp.array(weights) for weights in model.peer_weights()]
    state = (params, tree_map(jnp.zeros_like, params), tree_map(jnp.zeros_like, params))
    batches = model.batches()

    def step(number: int, batch: int) -> float:
        nonlocal state
        state, loss = compiled_update(state, np.float32(number), *batches[batch])
        return float(loss)

    return step


def time_peer_here(peer: str, names: list[str], seconds: float, on_gpu: bool) -> dict[str, Timing]:
    timings = {}
    for name in names:
        model = model_named(name)
        if peer == "compile" and not model.torch_compiles:
            continue
        step = jax_step(model) if peer == "jax" else torch_step(model, peer == "compile", on_gpu)
        timings[name] = time_training(step, seconds)
    return timings


def time_peer(peer: str, names: list[str], settings: Settings) -> dict[str, Timing]:
    """Each workload that the peer can run: on the GPU, or at its better of one core and all."""
    on_gpu = settings.device == "cuda"
    if on_gpu and not os.environ.get("CAPSTAN_PEERS"):
        raise BenchError("set CAPSTAN_PEERS to an environment with CUDA builds of PyTorch and JAX")
    python = peers_python()
    print(f"Timing {peer}", file=sys.stderr)
    runs = [
        call_isolated(
            time_peer_here,
            peer,
            names,
            settings.seconds,
            on_gpu,
            python=python,
            cores=cores,
            environment=GPU_VARIABLES if on_gpu else {"JAX_PLATFORMS": "cpu"},
        )
        for cores in ([usable_cores()] if on_gpu else [usable_cores()[:1], usable_cores()])
    ]
    return {name: min((run[name] for run in runs), key=lambda t: t["median"]) for name in runs[0]}
