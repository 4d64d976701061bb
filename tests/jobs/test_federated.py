"""The Flower example. NumPy scores the model that it saves."""

import contextlib
import re
import subprocess
import time

import numpy as np
import psutil
import pytest
from safetensors.numpy import load_file

from projects import PROJECTS, attempt, run


@pytest.fixture(scope="module")
def program(example):
    return example("python/examples/federated") / "federate.py"


@pytest.fixture(scope="module")
def finished(program, fashion_mnist):
    """One run's output and weights, and each process and socket that was seen meanwhile."""
    weights, sockets = program.with_name("model.safetensors"), set()
    command = [PROJECTS / "python/run", program, fashion_mnist, weights]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as launcher:
        while launcher.poll() is None:
            with contextlib.suppress(psutil.Error):
                for child in launcher.children(recursive=True):
                    sockets |= {(child.pid, found) for found in child.net_connections()}
            time.sleep(0.05)
        assert launcher.returncode == 0
        return launcher.stdout.read(), load_file(weights), sockets


def test_it_is_within_two_points_of_training_in_one_place(finished, held_out):
    (printed, weights, _), (images, labels) = finished, held_out
    hidden = images.reshape(-1, 784) / 255 @ weights["0.weight"].T + weights["0.bias"]
    logits = np.maximum(hidden, 0) @ weights["2.weight"].T + weights["2.bias"]
    federated = np.mean(logits.argmax(1) == labels)
    *rounds, central = map(float, re.findall(r"accuracy (\S+)", printed))
    assert rounds[0] < 0.3
    assert rounds[-1] == pytest.approx(federated, abs=1e-3)
    assert central > 0.86
    assert federated >= central - 0.02


def test_three_processes_talk_and_only_on_this_machine(finished):
    sockets = finished[2]
    assert len({pid for pid, found in sockets if found.status == psutil.CONN_ESTABLISHED}) == 3
    ends = {end.ip for _, found in sockets for end in (found.laddr, found.raddr) if end}
    # gRPC opens an IPv4 address on an IPv6 socket.
    assert {ip.removeprefix("::ffff:") for ip in ends} == {"127.0.0.1"}


def test_flowers_telemetry_is_off_as_flower_sees_it(program, tmp_path):
    probe = tmp_path / "probe.py"
    probe.write_text(
        "import runpy, sys\n"
        "runpy.run_path(sys.argv[1])\n"
        "from flwr.supercore.telemetry import FLWR_TELEMETRY_ENABLED\n"
        "print(FLWR_TELEMETRY_ENABLED)\n"
    )
    assert run("python", probe, program) == "0\n"


def test_clients_without_data_stop_the_server_too(program, fashion_mnist, tmp_path):
    for file in fashion_mnist.glob("t10k-*"):
        (tmp_path / file.name).symlink_to(file)
    status, _, errors = attempt("python", program, tmp_path, tmp_path / "model.safetensors")
    assert status == 1
    assert "train-images-idx3-ubyte.gz" in errors
    assert re.search(r"client \d failed", errors)
