"""The ABI check passes additions and nothing else. Each case edits a copy of the tree."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CORE, DEVICE, MODEL = (f"capi/include/capstan{part}.h" for part in ("", "_device", "_model"))
SEED = "CAPSTAN_API int32_t capstan_set_seed(int64_t executor, int64_t seed);"
TENSOR = "capi/include/capstan_tensor.h"


def run_tool(command, tree, soname="libcapstan.so.1"):
    """The library has a function for each prototype, as the real one must."""
    headers = "".join(path.read_text() for path in tree.glob("capi/include/*.h"))
    names = re.findall(r"^CAPSTAN_API [^(]*?(\w+)\(", headers, re.MULTILINE)
    library = tree / "library.so"
    subprocess.run(
        ["gcc", "-shared", f"-Wl,-soname,{soname}", "-o", library, "-x", "c", "-"],
        input="".join(f"void {name}(void) {{}}" for name in names).encode(),
        check=True,
    )
    tool = [sys.executable, "-B", ROOT / ".ci/abi.py", command, library, "--root", tree]
    return subprocess.run(tool, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def frozen(tmp_path_factory):
    tree = tmp_path_factory.mktemp("frozen")
    for folder in ("capi/include", "docs"):
        shutil.copytree(ROOT / folder, tree / folder)
    assert run_tool("freeze", tree).stderr == ""
    return tree


@pytest.fixture
def tree(frozen, tmp_path):
    return shutil.copytree(frozen, tmp_path / "tree")


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


def append_field(header, struct, field):
    edit(header, f"}} {struct};", f"{field};\n}} {struct};")


def assert_refused(result, mention):
    assert result.returncode == 1
    assert mention in result.stderr


def test_additions_pass(tree):
    edit(tree / TENSOR, SEED, SEED + "\nCAPSTAN_API int32_t capstan_novel(int64_t executor);")
    edit(tree / CORE, "#define CAPSTAN_OK 0", "#define CAPSTAN_OK 0\n#define CAPSTAN_ERROR_NEW 999")
    edit(tree / CORE, "VERSION_PATCH ", "VERSION_PATCH 9")
    edit(tree / "docs/opcodes.md", "| 2 |", "| 1 | NOVEL | `x` | Nothing |\n| 2 |")
    append_field(tree / MODEL, "capstan_fit_options", "int64_t novel")
    result = run_tool("check", tree)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("file", "old", "new", "mention"),
    [
        (TENSOR, SEED, "", "capstan_set_seed"),
        (TENSOR, "int64_t seed", "int32_t seed", "capstan_set_seed"),
        (TENSOR, "int64_t seed", "double seed", "capstan_set_seed"),
        (TENSOR, "int64_t seed", "int64_t seed, int32_t stream", "capstan_set_seed"),
        (TENSOR, "int64_t* shape,", "int32_t* shape,", "capstan_tensor_create"),
        (TENSOR, "CAPSTAN_INT32 4", "CAPSTAN_INT32 40", "CAPSTAN_INT32 4"),
        (CORE, "(int32_t level, const char* message", "(const char* message", "log_sink"),
        (CORE, "ERROR_IO 11", "ERROR_IO 11\n#define CAPSTAN_ERROR_NEW 3", "has the number of"),
        ("docs/opcodes.md", "| 100 | ADD |", "| 101 | ADD |", "opcode 100 ADD"),
        ("docs/ops.md", "`x k:int=0`", "`x k:int=1`", "tril"),
    ],
)
def test_a_change_is_refused(tree, file, old, new, mention):
    edit(tree / file, old, new)
    assert_refused(run_tool("check", tree), mention)


def test_another_soname_is_refused(tree):
    assert_refused(run_tool("check", tree, "libcapstan.so.2"), "SONAME")


def test_a_struct_without_a_size_cannot_grow(tree):
    append_field(tree / DEVICE, "capstan_argument", "int64_t novel")
    assert_refused(run_tool("check", tree), "capstan_argument")


def test_a_field_cannot_take_what_was_padding(tree):
    edit(tree / MODEL, "} capstan_progress;", "int32_t odd;\n} capstan_progress;")
    run_tool("freeze", tree)
    append_field(tree / MODEL, "capstan_progress", "int32_t novel")
    assert_refused(run_tool("check", tree), "old padding")


def test_growth_does_not_hide_a_changed_field(tree):
    append_field(tree / MODEL, "capstan_fit_options", "int64_t novel")
    edit(tree / MODEL, "int64_t batch_size;", "double batch_size;")
    assert_refused(run_tool("check", tree), "batch_size")
