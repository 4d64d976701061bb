"""Trains a Fashion-MNIST classifier on two Flower clients, and again in one place to compare."""

import argparse
import gzip
import multiprocessing
import os
import socket
import sys
from multiprocessing.connection import wait
from multiprocessing.synchronize import Event
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import capstan as cs
from capstan import nn

HOST = "127.0.0.1"
# Flower reads these as it is imported. With them, nothing leaves this machine.
os.environ.update(FLWR_TELEMETRY_ENABLED="0", FLWR_DISABLE_UPDATE_CHECK="1", no_grpc_proxy=HOST)
os.environ.setdefault("FLWR_LOG_LEVEL", "ERROR")

from flwr.client import NumPyClient, start_client  # noqa: E402
from flwr.common import ndarrays_to_parameters  # noqa: E402
from flwr.server import ServerConfig, start_server  # noqa: E402
from flwr.server.strategy import FedAvg  # noqa: E402

ROUNDS = 10  # of one epoch on each client

Array = NDArray[Any]


def read_data(folder: Path, part: str) -> tuple[Array, Array]:
    """The images and labels of "train" or "t10k". Each file starts with a header."""
    images, labels = (
        np.frombuffer(gzip.decompress((folder / name).read_bytes()), np.uint8, offset=header)
        for name, header in {
            f"{part}-images-idx3-ubyte.gz": 16,
            f"{part}-labels-idx1-ubyte.gz": 8,
        }.items()
    )
    return images.reshape(len(labels), 784), labels


class Classifier:
    def __init__(self) -> None:
        cs.seed(1)
        self.model = nn.Sequential(nn.Linear(784, 128), nn.ReLU(), nn.Linear(128, 10))
        self.optimizer = cs.optim.Adam(self.model)

    def weights(self) -> list[Array]:
        return [tensor.read() for tensor in self.model.state_dict().values()]

    def set_weights(self, weights: list[Array]) -> None:
        self.model.load_state_dict(dict(zip(self.model.state_dict(), weights, strict=True)))

    def train(self, images: Array, labels: Array, epochs: int) -> None:
        x = cs.asarray(images) / 255
        cs.fit(
            self.optimizer,
            x,
            labels,
            loss=cs.cross_entropy,
            epochs=epochs,
            batch_size=64,
            progress=False,
        )

    def test(self, images: Array, labels: Array) -> tuple[float, float]:
        """The loss and the accuracy."""
        logits = self.model(cs.asarray(images) / 255)
        return float(cs.cross_entropy(logits, labels)), float(cs.mean(logits.argmax(1) == labels))


class Client(NumPyClient):  # type: ignore[misc, unused-ignore]
    """Holds about 80% of the images of five classes, and 20% of the others'."""

    def __init__(self, folder: Path, number: int) -> None:
        images, labels = read_data(folder, "train")
        owners = (labels >= 5) ^ (np.arange(len(labels)) % 5 == 0)
        self.images, self.labels = images[owners == number], labels[owners == number]
        self.classifier = Classifier()

    def fit(
        self, parameters: list[Array], config: dict[str, Any]
    ) -> tuple[list[Array], int, dict[str, Any]]:
        self.classifier.set_weights(parameters)
        self.classifier.train(self.images, self.labels, epochs=1)
        return self.classifier.weights(), len(self.labels), {}


def run_client(address: str, folder: Path, listening: Event, number: int) -> None:
    client = Client(folder, number).to_client()
    listening.wait()
    start_client(server_address=address, client=client, insecure=True)


def run_server(address: str, folder: Path, listening: Event, output: Path) -> None:
    classifier, data = Classifier(), read_data(folder, "t10k")

    def evaluate(number: int, weights: list[Array], _: object) -> tuple[float, dict[str, Any]]:
        listening.set()  # Flower evaluates the first weights as soon as it is listening
        classifier.set_weights(weights)
        loss, accuracy = classifier.test(*data)
        print(f"round {number}: accuracy {accuracy:.4f}", flush=True)
        return loss, {}

    strategy = FedAvg(
        initial_parameters=ndarrays_to_parameters(classifier.weights()),
        evaluate_fn=evaluate,
        fraction_evaluate=0,
        accept_failures=False,
    )
    start_server(server_address=address, config=ServerConfig(ROUNDS), strategy=strategy)
    cs.save_checkpoint(output, classifier.model)


def federate(folder: Path, output: Path) -> None:
    with socket.create_server((HOST, 0)) as unused:
        address = f"{HOST}:{unused.getsockname()[1]}"
    context = multiprocessing.get_context("spawn")
    listening = context.Event()
    shared = (address, folder, listening)
    processes = [
        context.Process(name="the server", target=run_server, args=(*shared, output)),
        context.Process(name="client 0", target=run_client, args=(*shared, 0)),
        context.Process(name="client 1", target=run_client, args=(*shared, 1)),
    ]
    running = []
    try:
        for process in processes:
            process.start()
            running.append(process)
        # Flower would wait for ever for a process that has failed.
        while running:
            ended = wait([process.sentinel for process in running])
            for process in [process for process in running if process.sentinel in ended]:
                process.join()
                running.remove(process)
                if process.exitcode:
                    sys.exit(f"{process.name} failed")
    finally:
        for process in running:
            process.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of Fashion-MNIST's four files")
    parser.add_argument("output", type=Path, help="the safetensors file for the federated model")
    options = parser.parse_args()
    federate(options.data, options.output)

    classifier = Classifier()
    classifier.train(*read_data(options.data, "train"), epochs=ROUNDS)
    print(f"in one place: accuracy {classifier.test(*read_data(options.data, 't10k'))[1]:.4f}")


if __name__ == "__main__":
    main()
