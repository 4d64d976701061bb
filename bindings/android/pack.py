"""Packs finished builds of the Android presets as an AAR with a Prefab package."""

import argparse
import io
import json
import re
import subprocess
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
MODULE = "prefab/modules/capstan"

Files = dict[str, bytes]


@dataclass(frozen=True)
class Build:
    folder: Path
    abi: str
    api: int
    ndk: int
    version: str


def read_build(folder: Path) -> Build:
    cache_file = folder / "CMakeCache.txt"
    text = cache_file.read_text() if cache_file.exists() else ""
    cache = dict(re.findall(r"^(\w+):\w+=(.*)$", text, re.MULTILINE))
    # The package tells Prefab that it needs no C++ library, which is so only if it holds its own.
    if cache.get("ANDROID_STL") != "c++_static":
        raise SystemExit(f"{folder} is not a build of one of the Android presets")
    about_ndk = (Path(cache["CMAKE_TOOLCHAIN_FILE"]).parents[2] / "source.properties").read_text()
    return Build(
        folder,
        abi=cache["ANDROID_ABI"],
        api=int(cache["ANDROID_PLATFORM"].removeprefix("android-")),
        ndk=int(re.findall(r"Pkg\.Revision *= *(\d+)", about_ndk)[0]),
        version=cache["CMAKE_PROJECT_VERSION"],
    )


def as_json(**fields: object) -> bytes:
    return json.dumps(fields, indent=2).encode()


def as_zip(files: Files) -> bytes:
    """With no dates, so that the same files give the same bytes."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, contents in sorted(files.items()):
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, contents, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def files_of(build: Build) -> Files:
    with tempfile.TemporaryDirectory() as folder:
        install = ["cmake", "--install", str(build.folder), "--strip", "--prefix", folder]
        subprocess.run(install, stdout=subprocess.DEVNULL, check=True)
        prefix = Path(folder)
        files = {f"jni/{build.abi}/{so.name}": so.read_bytes() for so in prefix.glob("lib*/*.so")}
        files |= {f"{MODULE}/include/{h.name}": h.read_bytes() for h in prefix.glob("include/*.h")}
        files["META-INF/NOTICES"] = (prefix / "share/doc/capstan/NOTICES").read_bytes()
    libraries = f"{MODULE}/libs/android.{build.abi}"
    return files | {
        f"{libraries}/libcapstan.so": files[f"jni/{build.abi}/libcapstan.so"],
        f"{libraries}/abi.json": as_json(
            abi=build.abi, api=build.api, ndk=build.ndk, stl="none", static=False
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("aar", type=Path)
    parser.add_argument("builds", type=Path, nargs="+", help="a build folder for each ABI")
    options = parser.parse_args()
    builds = [read_build(folder) for folder in options.builds]
    manifest = (HERE / "AndroidManifest.xml").read_text()
    files = {
        "AndroidManifest.xml": manifest.format(api=max(build.api for build in builds)).encode(),
        "classes.jar": as_zip({}),
        "R.txt": b"",
        "prefab/prefab.json": as_json(
            schema_version=2, name="capstan", version=builds[0].version, dependencies=[]
        ),
        f"{MODULE}/module.json": as_json(export_libraries=[]),
    }
    for build in builds:
        files |= files_of(build)
    options.aar.parent.mkdir(parents=True, exist_ok=True)
    options.aar.write_bytes(as_zip(files))
    print(options.aar)


if __name__ == "__main__":
    main()
