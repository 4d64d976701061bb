"""Users' projects outside the checkout, on the installed packages. bindings/tasks.sh makes them."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROJECTS = Path(os.environ["CAPSTAN_PROJECTS"])


def attempt(language: str, program: Path, *arguments: str | Path) -> tuple[int, str, str]:
    """Runs a program in its own folder. Gives its status, its output and its error output."""
    finished = subprocess.run(
        [PROJECTS / language / "run", program, *arguments],
        cwd=program.parent,
        capture_output=True,
        text=True,
        check=False,
    )
    return finished.returncode, finished.stdout, finished.stderr


def run(language: str, program: Path, *arguments: str | Path) -> str:
    """The output of a program that must succeed."""
    status, output, errors = attempt(language, program, *arguments)
    assert status == 0, output + errors
    return output
