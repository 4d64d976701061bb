"""Runs clang-tidy or include-what-you-use on the sources of a configured build, in parallel."""

import argparse
import json
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# C files that the build does not know, because a script compiles them.
LOOSE_SOURCES = "tests/**/*.c"
LOOSE_FLAGS = ["-std=gnu99", f"-I{ROOT}/capi/include"]
TIDY_PLUGIN = ROOT / ".ci" / "own_code_only.cpp"
TIDY_PLUGIN_FLAGS = ["-std=c++20", "-isystem", "/usr/lib/llvm-19/include"]


def compile_flags(command: str, source: str) -> list[str]:
    """The flags that decide how a file parses. GCC's warning flags mean nothing to Clang."""
    words = shlex.split(command)[1:]
    output = words.index("-o")
    del words[output : output + 2]
    return [word for word in words if word not in ("-c", source) and not word.startswith("-W")]


def project_sources(build: Path) -> dict[Path, list[str]]:
    """Each source once, with its flags. A kernel is built per instruction set: take AVX2."""
    sources = dict.fromkeys(ROOT.glob(LOOSE_SOURCES), LOOSE_FLAGS)
    sources[TIDY_PLUGIN] = TIDY_PLUGIN_FLAGS
    for entry in json.loads((build / "compile_commands.json").read_text()):
        path = Path(entry["file"]).resolve()
        flags = compile_flags(entry["command"], entry["file"])
        is_avx2 = "-mavx2" in flags and "-mavx512f" not in flags
        if not path.is_relative_to(build) and (path not in sources or is_avx2):
            sources[path] = flags
    return sources


def tidy_commands(sources: dict[Path, list[str]], build: Path) -> list[list[str]]:
    plugin = build.resolve() / "own_code_only.so"
    flags = [*TIDY_PLUGIN_FLAGS, "-shared", "-fPIC"]
    subprocess.run(["g++", *flags, TIDY_PLUGIN, "-o", plugin], check=True)
    tool = ["clang-tidy-19", "--quiet", f"--load={plugin}"]
    return [[*tool, str(path), "--", *flags] for path, flags in sources.items()]


def include_commands(sources: dict[Path, list[str]]) -> list[list[str]]:
    tool = ["include-what-you-use", "-Xiwyu", "--error", "-Xiwyu", "--no_fwd_decls"]
    return [
        [*tool, *flags, str(path)]
        for path, flags in sources.items()
        if path.is_relative_to(ROOT / "capi")
    ]


def passes(command: list[str]) -> bool:
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    if finished.returncode:
        print(finished.stdout + finished.stderr, end="", flush=True)
    return finished.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", choices=("tidy", "includes"))
    parser.add_argument("build", type=Path)
    parser.add_argument("paths", type=Path, nargs="*", default=[ROOT], help="files or folders")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()

    sources = {
        source: flags
        for source, flags in project_sources(options.build.resolve()).items()
        if any(source.is_relative_to(path.resolve()) for path in options.paths)
    }
    is_tidy = options.tool == "tidy"
    commands = tidy_commands(sources, options.build) if is_tidy else include_commands(sources)
    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(pool.map(passes, commands))
    print(f"{sum(results)} of {len(results)} files are clean")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
