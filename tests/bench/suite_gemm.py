"""Single float32 matrix products beside OpenBLAS, on one core and on all."""

import ctypes
import math
import re
import statistics
from collections.abc import Callable
from functools import partial

import numpy as np

from executor import BenchError, Executor, Tensor
from isolate import call_isolated, usable_cores
from machine import cpu_info, peak_flops
from measure import QUIET_NUMPY, Settings
from models import normal
from table import Table
from tape import encode
from timing import sample

# MxNxK, then whether each operand is stored as it is used (n) or transposed (t).
PRODUCTS = [
    "1024x1024x1024-nn",
    "1024x1024x1024-nt",
    "1024x1024x1024-tn",
    "1001x999x1003-nn",
    "256x256x256-nn",
    "64x256x784-nn",
    "784x256x64-tn",
    "64x784x256-nt",
    "2000x10x512-nn",
]

# OpenBLAS falls back to a slow kernel on a processor newer than itself, so its own choice races
# these. Each is listed with the CPU flag that it needs.
OPENBLAS_KERNELS = {"Haswell": "avx2", "SkylakeX": "avx512vl"}
ROW_MAJOR, NO_TRANSPOSE, TRANSPOSE = 101, 111, 112


class Product:
    def __init__(self, name: str) -> None:
        parts = re.fullmatch(r"([1-9]\d*)x([1-9]\d*)x([1-9]\d*)-([nt])([nt])", name)
        if not parts:
            raise BenchError(f'"{name}" is not a product, such as {PRODUCTS[0]}')
        self.name = name
        self.sizes = m, n, k = [int(size) for size in parts.groups()[:3]]
        self.ta, self.tb = parts[4] == "t", parts[5] == "t"
        random = np.random.RandomState(1)
        self.a = normal(random, (k, m) if self.ta else (m, k))
        self.b = normal(random, (n, k) if self.tb else (k, n))
        self.c = np.zeros((m, n), np.float32)

    def flops_of(self, multiply: Callable[[], object], seconds: float) -> float:
        return 2 * math.prod(self.sizes) / statistics.median(sample(multiply, seconds))

    def check(self) -> None:
        """Multiplies both sides by a random vector in float64, which is cheap at any size."""
        probe = np.random.RandomState(2).standard_normal(self.c.shape[1])
        a, b = self.a.T if self.ta else self.a, self.b.T if self.tb else self.b
        expected = a @ (b @ probe)
        if not np.linalg.norm(self.c @ probe - expected) <= 1e-4 * np.linalg.norm(expected):
            raise BenchError(f"{self.name}: the product is wrong")


def capstan_flops(library: str, name: str, seconds: float) -> float:
    product, executor = Product(name), Executor(library)
    for tensor, values in {"a": product.a, "b": product.b, "c": product.c}.items():
        executor.load(Tensor(tensor, values.shape), values.ctypes.data)
    tape = encode(("MATMUL", "a", "b", "c", product.ta, product.tb, 1, 0, False))
    flops = product.flops_of(partial(executor.run, tape), seconds)
    executor.retrieve(b"c", product.c.ctypes.data)
    product.check()
    return flops


def openblas_flops(name: str, seconds: float) -> tuple[float, str]:
    """The rate, and the name of the kernel that reached it."""
    product, blas = Product(name), ctypes.CDLL("libopenblas.so.0")
    a, b, c = (
        (ctypes.c_void_p(x.ctypes.data), x.shape[1]) for x in (product.a, product.b, product.c)
    )
    layout = (TRANSPOSE if flag else NO_TRANSPOSE for flag in (product.ta, product.tb))
    alpha, beta = ctypes.c_float(1), ctypes.c_float(0)
    sgemm = partial(blas.cblas_sgemm, ROW_MAJOR, *layout, *product.sizes, alpha, *a, *b, beta, *c)
    flops = product.flops_of(sgemm, seconds)
    product.check()
    blas.openblas_get_corename.restype = ctypes.c_char_p
    return flops, blas.openblas_get_corename().decode()


def best_openblas(name: str, seconds: float, cores: list[int]) -> tuple[float, str]:
    flags = cpu_info("flags").split()
    forced = [{"OPENBLAS_CORETYPE": k} for k, flag in OPENBLAS_KERNELS.items() if flag in flags]
    return max(
        call_isolated(openblas_flops, name, seconds, cores=cores, environment=choice)
        for choice in [{}, *forced]
    )


def gemm_on(cores: list[int], settings: Settings, names: list[str]) -> None:
    peak = peak_flops() * len(cores) / len(usable_cores())
    title = (
        f"GFLOP/s on {len(cores)} of {len(usable_cores())} cores, whose peak is {peak / 1e9:.0f}."
    )
    table = Table(title, names, ["Capstan", "of peak", "OpenBLAS", "best kernel", "speed-up"])
    environment = QUIET_NUMPY | {"CAPSTAN_THREADS": str(len(cores))}
    for name in names:
        ours = call_isolated(
            capstan_flops,
            settings.library,
            name,
            settings.seconds,
            cores=cores,
            environment=environment,
        )
        comparison = ["-"] * 3
        if settings.peers:
            theirs, kernel = best_openblas(name, settings.seconds, cores)
            comparison = [f"{theirs / 1e9:.0f}", kernel, f"{ours / theirs:.2f}x"]
        table.row(name, f"{ours / 1e9:.0f}", f"{ours / peak:.0%}", *comparison)


def gemm(settings: Settings, names: list[str]) -> None:
    cores = usable_cores()
    for count in sorted({1, len(cores)}):
        gemm_on(cores[:count], settings, names)
