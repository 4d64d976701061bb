"""The same training steps in PyTorch, torch.compile and JAX, and the environment they run in."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

from executor import BenchError
from isolate import call_isolated, usable_cores
from models import Model
from timing import ADAM, Step, Timing, time_training
from workloads import model_named

PEERS = ("torch", "compile", "jax")
DEFAULT_ENVIRONMENT = Path(__file__).resolve().parents[2] / ".cache" / "peers"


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


def torch_step(model: Model, compiled: bool) -> Step:
    import torch

    rate, beta1, beta2, epsilon = ADAM
    params = [torch.tensor(weights, requires_grad=True) for weights in model.peer_weights()]
    adam = torch.optim.Adam(params, rate, (beta1, beta2), epsilon, fused=True)
    batches = [(torch.from_numpy(x), torch.from_numpy(y)) for x, y in model.batches()]

    def eager_loss(x: Any, y: Any) -> Any:
        return torch.nn.functional.mse_loss(model.torch(torch, params, x), y)

    loss_of = eager_loss
    if compiled:
        torch.compiler.reset()  # or, after eight models, it quietly stops compiling
        loss_of = torch.compile(eager_loss, dynamic=False)

    def step(_number: int, batch: int) -> float:
        loss = loss_of(*batches[batch])
        loss.backward()
        adam.step()
        adam.zero_grad()
        return float(loss.item())

    return step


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


def time_peer_here(peer: str, names: list[str], seconds: float) -> dict[str, Timing]:
    timings = {}
    for name in names:
        model = model_named(name)
        if peer == "compile" and not model.torch_compiles:
            continue
        step = jax_step(model) if peer == "jax" else torch_step(model, peer == "compile")
        timings[name] = time_training(step, seconds)
    return timings


def time_peer(peer: str, names: list[str], seconds: float) -> dict[str, Timing]:
    """Each workload that the peer can run, at its better of one core and all."""
    python = peers_python()
    print(f"Timing {peer}", file=sys.stderr)
    one, every = (
        call_isolated(
            time_peer_here,
            peer,
            names,
            seconds,
            python=python,
            cores=cores,
            environment={"JAX_PLATFORMS": "cpu"},
        )
        for cores in (usable_cores()[:1], usable_cores())
    )
    return {name: min(one[name], every[name], key=lambda t: t["median"]) for name in one}
