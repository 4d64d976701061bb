"""Programs outside the checkout, on the installed packages. bindings/tasks.sh sets them up.

Each language has the same `exchange` program. Its model is linear(2, 16), tanh, linear(16, 1).
`exchange train PATH` fits it to XOR and saves it, and `exchange load PATH` restores it. Either then
prints its four predictions, as its last line.
"""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from projects import PROJECTS, ROOT, run

HERE = Path(__file__).resolve().parent
LANGUAGES = sorted(project.name for project in PROJECTS.iterdir())
FILE_NAMES = {"c": "{}.c", "dart": "{}.dart", "java": "{}.java", "python": "{}.py"}
# It documents another package's API.
NOT_RUN = {"flutter-ml.md"}


def exchange(language, folder, *arguments):
    name = FILE_NAMES[language].format("Exchange" if language == "java" else "exchange")
    printed = run(language, Path(shutil.copy(HERE / name, folder)), *arguments)
    return np.float32(printed.splitlines()[-1].split())


@pytest.mark.parametrize("writer", LANGUAGES)
def test_a_checkpoint_predicts_the_same_in_every_language(writer, tmp_path):
    path = tmp_path / "modèle 1.safetensors"
    trained = exchange(writer, tmp_path, "train", path)
    assert np.abs(trained - [0, 1, 1, 0]).max() < 0.05
    for reader in LANGUAGES:
        assert exchange(reader, tmp_path, "load", path).tolist() == trained.tolist(), reader


def snippets():
    """Each block of code in the manual is a whole program."""
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]:
        text = page.read_text()
        for block in re.finditer(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
            if block[1] in LANGUAGES and page.name not in NOT_RUN:
                line = text.count("\n", 0, block.start()) + 1
                yield pytest.param(block[1], block[2], id=f"{page.name}:{line}")


@pytest.mark.parametrize(("language", "source"), list(snippets()))
def test_the_manuals_programs_run(language, source, tmp_path):
    program = tmp_path / FILE_NAMES[language].format("Main" if language == "java" else "main")
    program.write_text(source)
    run(language, program)
