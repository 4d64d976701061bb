"""Compares a built library and its headers with the ABI's baseline, or rewrites that baseline."""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[1]
BASELINE = Path("tests/abi/baseline")
UNSTABLE_HEADER = "capstan_backend.h"
UNSTABLE_MACROS = "CAPSTAN_VERSION_"
MACRO = re.compile(r"^#define (CAPSTAN_\w+) (\(?-?\d[^\s/]*)", re.MULTILINE)
STRUCT = re.compile(r"^typedef struct (\w+) \{(.*?)\}", re.MULTILINE | re.DOTALL)
PROTOTYPE = re.compile(r"^CAPSTAN_API ([^;(]*?(\w+)\([^;]*\));", re.MULTILINE)
OP_ROW = re.compile(r"^\| (\d+) \| (\w+) \| *`?([^|`]*)`? *\|", re.MULTILINE)
# So that the file does not depend on the machine, and an addition changes few of its lines.
ABIDW_OPTIONS = (
    *("--no-architecture", "--no-corpus-path", "--no-comp-dir-path", "--no-elf-needed"),
    *("--no-show-locs", "--short-locs", "--type-id-style", "hash"),
)


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


@dataclass(frozen=True)
class Build:
    """A library, and the source tree that it was built from."""

    library: Path
    root: Path

    def headers(self) -> list[Path]:
        return sorted(h for h in self.root.glob("capi/include/*.h") if h.name != UNSTABLE_HEADER)

    def declarations(self) -> str:
        text = "\n".join(header.read_text() for header in self.headers())
        return re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)

    def exports(self) -> list[str]:
        table = output_of("nm", "--dynamic", "--defined-only", "--format=posix", self.library)
        soname = re.findall(r"SONAME +(\S+)", output_of("objdump", "-p", self.library))
        return [f"SONAME {name}" for name in soname] + sorted(
            re.findall(r"^(\S+) [^A]", table, re.MULTILINE)
        )

    def numbers(self) -> list[str]:
        """What abidiff misses: constants, ops, and the fields of a struct that has grown."""
        text = self.declarations()
        lines = [f"{n} {v}" for n, v in MACRO.findall(text) if not n.startswith(UNSTABLE_MACROS)]
        for struct, body in STRUCT.findall(text):
            fields = [" ".join(field.split()) for field in body.split(";")[:-1]]
            lines += [f"{struct}[{index}] {field}" for index, field in enumerate(fields)]
        for page in ("opcodes.md", "ops.md"):  # generated from the op tables
            rows = OP_ROW.findall((self.root / "docs" / page).read_text())
            lines += [" ".join(("opcode", *row)).strip() for row in rows]
        return lines

    def describe_types(self, folder: Path) -> Path:
        """Writes abidw's account of the exported functions.

        A release build has no debug information, so it reads empty definitions instead. The
        compiler has already held each real one to the same prototype.
        """
        exported = {name.split("@")[0] for name in self.exports()}
        lines = [f'#include "{header}"' for header in self.headers()]
        prototypes = PROTOTYPE.findall(self.declarations())
        lines += [f"{prototype} {{}}" for prototype, name in prototypes if name in exported]
        source, described = folder / "capstan.c", folder / "libcapstan.so"
        source.write_text("\n".join(lines))
        output_of("gcc", "-g", "-w", "-shared", "-fPIC", source, "-o", described)
        types = folder / "types.abi"
        types.write_text(output_of("abidw", *ABIDW_OPTIONS, described))
        return types


def reused_numbers(build: Build) -> list[str]:
    """Constants that stand together are of one kind, and so must differ. Limits need not."""
    problems = []
    for paragraph in build.declarations().split("\n\n"):
        owners: dict[str, str] = {}
        for name, value in MACRO.findall(paragraph):
            if not re.search("_MAX_|_VERSION", name) and owners.setdefault(value, name) != name:
                problems.append(f"{name} has the number of {owners[value]}")
    return problems


def growing_structs(types: str) -> dict[str, tuple[int, list[int]]]:
    """The size and the fields' offsets of each struct that starts with its own size."""
    return {
        struct.attrib["name"]: (
            int(struct.attrib["size-in-bits"]),
            [int(field.attrib["layout-offset-in-bits"]) for field in struct.iter("data-member")],
        )
        for struct in ElementTree.fromstring(types).iter("class-decl")
        if struct.find("data-member[1]/var-decl[@name='size']") is not None
    }


def changed_types(frozen: Path, current: Path) -> list[str]:
    old, new = growing_structs(frozen.read_text()), growing_structs(current.read_text())
    problems = [
        f"{name} has a new field in its old padding, which old programs leave unset"
        for name, (size, offsets) in old.items()
        if name in new and any(offset < size for offset in new[name][1][len(offsets) :])
    ]
    rules = current.with_suffix(".abignore")
    rule = "[suppress_type]\nname = {}\nhas_data_member_inserted_at = end\n"
    rules.write_text("".join(map(rule.format, old)))
    command = ["abidiff", "--no-added-syms", "--suppr", str(rules), str(frozen), str(current)]
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    if finished.returncode:
        problems.append(f"abidiff:\n{finished.stdout}{finished.stderr}")
    return problems


def check(build: Build, folder: Path) -> list[str]:
    baseline = build.root / BASELINE
    problems = []
    for name, lines in (("exports.txt", build.exports()), ("numbers.txt", build.numbers())):
        frozen = (baseline / name).read_text().splitlines()
        problems += [f"removed or changed: {line}" for line in frozen if line not in lines]
    problems += changed_types(baseline / "types.abi", build.describe_types(folder))
    return problems + reused_numbers(build)


def freeze(build: Build, folder: Path) -> list[str]:
    baseline = build.root / BASELINE
    shutil.rmtree(baseline, ignore_errors=True)
    (baseline / "include").mkdir(parents=True)
    for header in build.headers():
        shutil.copy(header, baseline / "include")
    for name, lines in (("exports.txt", build.exports()), ("numbers.txt", build.numbers())):
        (baseline / name).write_text("\n".join(lines) + "\n")
    shutil.copy(build.describe_types(folder), baseline)
    return []


def main() -> int:
    commands = {"check": check, "freeze": freeze}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=commands)
    parser.add_argument("library", type=Path)
    parser.add_argument("--root", type=Path, default=ROOT, help="the source tree")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        build = Build(options.library, options.root.resolve())
        problems = commands[options.command](build, Path(folder))
    if problems:
        print(*problems, "The ABI may only grow: see docs/abi.md.", sep="\n", file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
