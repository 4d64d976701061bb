"""The auto back end: finding a GPU, and choosing which plans go to it."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from capstan_ctypes import load
from checks import assert_near, refused
from device_api import Device, backends, find_gpu, in_new_process, placement, product
from tape import encode

SIGNS = ["nvidiactl", "dri/renderD*", "kfd", "dxg", "kgsl-3d0", "mali0", "pvrsrvkm", "galcore"]
without_a_gpu = pytest.mark.skipif(
    any(any(Path("/dev").glob(sign)) for sign in SIGNS), reason="this machine has a GPU"
)
LARGE = 384


def launches(plan):
    return placement(plan)[0]


@pytest.fixture
def gpu(mock):
    mock.is_gpu = True
    return mock


@without_a_gpu
def test_without_a_gpu_it_loads_nothing_and_says_why():
    script = """
def snapshot():
    files = {line.split()[-1] for line in open("/proc/self/maps") if ".so" in line}
    return files, int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE")

Device("cpu").apply("negative", 1.0)
files, resident = snapshot()
e = Device(None)
e.apply("negative", 1.0)
files_now, resident_now = snapshot()
print(json.dumps([sorted(files_now - files), resident_now - resident, e.describe(), find_gpu()]))
"""
    new_files, growth, described, (usable, report) = json.loads(in_new_process(script))
    assert (new_files, usable) == ([], False)
    assert growth < 10**7
    assert report.startswith("cuda: there is no NVIDIA driver; opencl: there is no GPU")
    assert described.startswith("backend=cpu")
    assert described.endswith(f'no_gpu="{report}"')


@without_a_gpu
def test_without_a_driver_cuda_is_refused_and_auto_says_why():
    with refused("UNAVAILABLE", "cuda"):
        Device("cuda")
    e = Device("auto")
    assert e.apply("negative", 1.0).numpy() == -1
    assert re.search('no_gpu=".*cuda: .*no NVIDIA driver', e.describe())


@without_a_gpu
def test_it_never_takes_a_cpu_type_device(opencl):
    usable, report = find_gpu()
    assert not usable
    assert report.endswith("is not a GPU")
    assert Device("auto").describe().startswith("backend=cpu")


def test_a_provider_of_linear_algebra_is_no_candidate():
    if "lapack" not in backends():
        pytest.skip("the lapack plug-in was not built")
    load().call("capstan_load_backend", "lapack")
    assert "lapack" not in find_gpu()[1]


def test_a_gpu_is_checked_once_until_a_shut_down(gpu):
    assert gpu.during(find_gpu).launches > 0
    assert gpu.during(find_gpu).launches == 0
    usable, report = find_gpu()
    assert usable
    assert report.startswith("mock device 0")
    assert Device("auto").describe().startswith("backend=mock")
    load().call("capstan_shut_down")
    assert gpu.during(find_gpu).launches > 0


@without_a_gpu
@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("skips_work", "failed the self-check: it computed"),
        ("fails_work", "failed the self-check: host_mock: the device fell off"),
        ("declines", "the moon is full"),
    ],
)
def test_a_faulty_gpu_is_not_trusted(host_mock, fault, words):
    host_mock.is_gpu = True
    setattr(host_mock, fault, True)
    e = Device("auto")
    assert e.describe().startswith("backend=cpu")
    assert words in e.describe()
    assert e.apply("matmul", np.float32([[2]]), np.float32([[3]])).numpy() == 6


def test_small_work_never_touches_the_gpu_and_has_the_cpus_bits(gpu, random):
    x = random.standard_normal((16, 16)).astype(np.float32)
    expected = Device("cpu").apply("matmul", x, x).numpy()
    e = Device("auto")
    counted = gpu.during(lambda: np.testing.assert_equal(e.apply("matmul", x, x).numpy(), expected))
    assert (counted.launches, counted.uploaded_bytes, counted.live_objects) == (0, 0, 0)


def test_a_plan_goes_to_the_gpu_only_if_that_repays_the_copies(gpu):
    e = Device("auto")
    e.load(**dict.fromkeys("xy", np.zeros((LARGE, LARGE))))
    assert placement(e.plan(encode(("RELU", "x", "y")))) == (0, 1)
    assert launches(e.plan(encode(product("x", "x", "y")))) > 0


def test_a_plan_that_the_driver_cannot_build_runs_on_the_cpu(gpu):
    e = Device("auto")
    e.load(**dict.fromkeys("xy", np.ones((LARGE, LARGE))))
    gpu.refuses_source = True
    tape = encode(product("x", "x", "y"))
    e.run(tape)
    assert placement(e.plan(tape)) == (0, 1)
    assert (e.named("y").numpy() == LARGE).all()


def test_a_long_chain_of_small_launches_stays_on_the_cpu(gpu):
    e = Device("auto")
    e.load(**dict.fromkeys("wxy", np.zeros((32, 32))))
    assert launches(e.plan(encode(*[product("x", "w", "y"), product("y", "w", "x")] * 200))) == 0


def test_the_tapes_of_a_step_follow_its_tensors_and_repeat_their_bits(gpu, random):
    start = {name: random.random((LARGE, LARGE), np.float32) for name in "xwg"}
    e = Device("auto")
    e.load(**start)
    tapes = [
        encode(("ZERO_GRAD", "g")),
        encode(product("x", "w", "g")),
        encode(("ADD_INTO", "g", "w")),
    ]

    def step():
        for tape in tapes:
            e.run(tape)

    step()
    first = e.named("w").numpy()
    assert_near(first, start["w"] + start["x"] @ start["w"])
    counted = gpu.during(step)
    assert (counted.uploaded_bytes, counted.waits) == (0, 0)
    e.load(**start)
    step()
    assert e.named("w").numpy().tobytes() == first.tobytes()


def test_a_plan_does_not_take_tensors_from_a_tape_on_the_cpu_for_a_small_gain(gpu):
    update = encode(("ADD_INTO", "w", "w"), ("TANH", "w", "w"))
    for follows_a_tape in (False, True):
        e = Device("auto")
        e.load(**dict.fromkeys("gw", np.zeros((LARGE, LARGE))))
        if follows_a_tape:
            e.run(encode(("RELU", "g", "w")))
        assert (launches(e.plan(update)) == 0) == follows_a_tape


def test_a_triangular_solve_goes_to_the_gpu_only_if_it_outlasts_its_chain_of_steps(gpu):
    e = Device("auto")
    for n, sides, expected in ((64, 1, False), (LARGE, 20 * LARGE, True)):
        tape = e.tape()
        tape.keep(tape.apply("trsm", np.eye(n, dtype="f4"), np.ones((n, sides), "f4"), unit=1))
        assert (launches(tape.describe()) > 0) == expected


def test_a_routine_that_the_cpu_may_not_do_goes_to_the_gpu(gpu, monkeypatch):
    monkeypatch.setenv("CAPSTAN_PROVIDERS", "capstan")
    tape = Device("auto").tape()
    tape.keep(tape.apply("trsm", np.eye(2), np.ones(2)))
    assert placement(tape.describe())[1] == 0
