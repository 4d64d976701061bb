"""Saves ever newer checkpoints to one path, for a test to interrupt. Prints each one's number.

usage: keep_saving.py PATH [LARGEST FILE IN BYTES]
"""

import itertools
import resource
import sys

import numpy as np

from capstan_ctypes import CapstanError, Executor
from model_api import Layer

SIDE = 1000


def main(path, largest=None):
    if largest:
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(largest), int(largest)))
    with Executor() as e:
        layer = Layer(e, "linear", SIDE, SIDE, True)
        checkpoint = layer.checkpoint()
        tensors = [checkpoint["weight"], checkpoint["bias"]]
        for number in itertools.count(1):
            for tensor in tensors:
                tensor.write(np.full(tensor.shape, number, np.float32))
            checkpoint.set_metadata("number", str(number))
            try:
                checkpoint.write(path)
            except CapstanError as error:
                print(error)
                return
            print(number, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
