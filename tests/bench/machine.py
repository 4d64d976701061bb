"""What the processor is and how fast it can multiply and add."""

import functools
import platform
import re
import subprocess
import tempfile
from pathlib import Path

from isolate import pinned, usable_cores


def cpu_info(field: str) -> str:
    found = re.search(rf"^{field}\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else ""


def cpu_name() -> str:
    return cpu_info("model name") or platform.machine()


@functools.cache
def peak_flops() -> float:
    """Float32 operations a second with all the usable cores at work."""
    source = Path(__file__).with_name("fma_peak.c")
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/fma_peak"
        flags = ["-O3", "-march=native", "-ffp-contract=fast"]
        subprocess.run(["cc", *flags, str(source), "-o", program], check=True)
        runs = [
            subprocess.Popen(pinned([core], program), stdout=subprocess.PIPE)
            for core in usable_cores()
        ]
        return sum(float(run.communicate()[0]) for run in runs) * 1e9
