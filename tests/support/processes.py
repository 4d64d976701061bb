"""New Python processes, which can import what the tests can and have not loaded the library."""

import os
import subprocess
import sys


def start_python(*arguments, cwd=None, **environment):
    """Its output can be read from `stdout`, as text."""
    return subprocess.Popen(
        [sys.executable, "-B", *map(str, arguments)],
        env=os.environ | environment | {"PYTHONPATH": os.pathsep.join(sys.path)},
        cwd=cwd,
        stdout=subprocess.PIPE,
        text=True,
    )


def run_python(script, *arguments, **options):
    """What a script prints. It must succeed."""
    with start_python("-c", script, *arguments, **options) as child:
        try:
            printed, _ = child.communicate(timeout=120)
        finally:
            child.kill()
    assert child.returncode == 0
    return printed
