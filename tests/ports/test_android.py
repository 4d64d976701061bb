"""The Android presets, the AAR, the example and the Dart hook, with the stand-in NDK."""

import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).resolve().parents[2]
PORTS, NDK = Path(os.environ["CAPSTAN_PORTS"]), Path(os.environ["ANDROID_NDK_HOME"])
TOOLCHAIN = NDK / "build/cmake/android.toolchain.cmake"
EXAMPLE = ROOT / "bindings/android/example/src/main"
MODULE = "prefab/modules/capstan"
CLIENTS = {"arm64-v8a": "libandroid_arm64.so", "x86_64": "libandroid_x86_64.so"}
ABIS = os.environ["CAPSTAN_TEST_ABIS"].split()
MACHINES = {"arm64-v8a": "AArch64", "x86_64": "X86-64"}
PLUGIN = "libcapstan_backend_opencl.so"
SYSTEM = re.compile(r"ld-linux|lib(c|m|log|OpenCL)\.so")


def output_of(*command, **environment):
    finished = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=False
    )
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


def exports_of(library):
    table = output_of("readelf", "--wide", "--dyn-syms", library)
    return set(re.findall(r"(?:GLOBAL|WEAK|UNIQUE) +\w+ +\d+ (\w+)", table))


@pytest.fixture(scope="module")
def aar(tmp_path_factory):
    """Unpacked."""
    folder = tmp_path_factory.mktemp("aar")
    packed = folder / "capstan.aar"
    builds = [PORTS / f"android-{abi}" for abi in ABIS]
    output_of(sys.executable, "-B", ROOT / "bindings/android/pack.py", packed, *builds)
    with zipfile.ZipFile(packed) as archive:
        archive.extractall(folder / "unpacked")
    return folder / "unpacked"


@pytest.fixture(params=ABIS)
def abi(request):
    return request.param


def test_the_aar_holds_these_files(aar):
    expected = {"AndroidManifest.xml", "R.txt", "classes.jar", "META-INF/NOTICES"}
    expected |= {"prefab/prefab.json", f"{MODULE}/module.json"}
    expected |= {f"{MODULE}/include/{header.name}" for header in ROOT.glob("capi/include/*")}
    for abi in ABIS:
        expected |= {f"jni/{abi}/{name}" for name in ("libcapstan.so", CLIENTS[abi], PLUGIN)}
        expected |= {f"{MODULE}/libs/android.{abi}/{n}" for n in ("libcapstan.so", "abi.json")}
    assert {str(path.relative_to(aar)) for path in aar.rglob("*") if path.is_file()} == expected
    assert zipfile.is_zipfile(aar / "classes.jar")


def test_the_aar_describes_itself(aar, abi):
    package = json.loads((aar / "prefab/prefab.json").read_text())
    assert re.fullmatch(r"\d+\.\d+\.\d+", package.pop("version"))
    assert package == {"schema_version": 2, "name": "capstan", "dependencies": []}
    library = json.loads((aar / MODULE / f"libs/android.{abi}/abi.json").read_text())
    assert library == {"abi": abi, "api": 24, "ndk": 27, "stl": "none", "static": False}
    manifest = ElementTree.parse(aar / "AndroidManifest.xml")
    assert list(manifest.find("uses-sdk").attrib.values()) == ["24"]
    wanted = manifest.find("application/uses-native-library")
    assert list(wanted.attrib.values()) == ["libOpenCL.so", "false"]


def test_each_library_is_fit_for_android(aar, abi):
    for library in (aar / "jni" / abi).iterdir():
        elf = output_of("readelf", "--wide", "-hldS", library)
        assert MACHINES[abi] in elf
        assert set(re.findall(r"^ +LOAD .* (\w+)$", elf, re.MULTILINE)) == {"0x4000"}
        assert f"soname: [{library.name}]" in elf
        needed = re.findall(r"Shared library: \[(.*)\]", elf)
        assert [name for name in needed if not SYSTEM.match(name)] == []
        assert ("libOpenCL.so" in needed) == (library.name == PLUGIN)
        assert not re.search(r"RPATH|RUNPATH|TEXTREL|\.symtab|\.debug", elf)


def test_only_the_api_is_exported(aar, abi):
    headers = "".join(header.read_text() for header in ROOT.glob("capi/include/*"))
    declared = set(re.findall(r"^CAPSTAN_API [^(]*?(\w+)\(", headers, re.MULTILINE))
    for name in ("libcapstan.so", CLIENTS[abi]):
        assert exports_of(aar / "jni" / abi / name) == declared
    assert exports_of(aar / "jni" / abi / PLUGIN) == {"capstan_backend_table"}


def test_the_arm64_library_is_at_most_5_mb(aar):
    assert (aar / "jni/arm64-v8a/libcapstan.so").stat().st_size <= 5_000_000


def build_example(aar, abi, folder):
    """Writes the file that Prefab would for the package."""
    (folder / "capstanConfig.cmake").write_text(
        "add_library(capstan::capstan SHARED IMPORTED)\n"
        "set_target_properties(capstan::capstan PROPERTIES\n"
        f'  IMPORTED_LOCATION "{aar}/{MODULE}/libs/android.{abi}/libcapstan.so"\n'
        f'  INTERFACE_INCLUDE_DIRECTORIES "{aar}/{MODULE}/include")\n'
    )
    options = [f"-DANDROID_ABI={abi}", "-DANDROID_STL=c++_static", f"-Dcapstan_DIR={folder}"]
    output_of("cmake", "-S", EXAMPLE / "cpp", "-B", folder, "--toolchain", TOOLCHAIN, *options)
    output_of("cmake", "--build", folder)


def test_the_example_trains_from_an_asset_and_errors_reach_logcat(aar, abi, tmp_path):
    build_example(aar, abi, tmp_path)
    apk, asset, logcat = tmp_path / "app.apk", EXAMPLE / "assets/xor.safetensors", tmp_path / "log"
    with zipfile.ZipFile(apk, "w") as archive:
        archive.write(EXAMPLE / "AndroidManifest.xml", "AndroidManifest.xml")
        archive.write(asset, f"assets/{asset.name}")
    offset = apk.read_bytes().index(asset.read_bytes())
    emulator = ["qemu-aarch64", "-L", NDK / "arm64"] if abi == "arm64-v8a" else []

    def run_app(length):
        return output_of(
            *emulator,
            NDK / "lib" / abi / "app",
            LD_LIBRARY_PATH=f"{tmp_path}:{aar}/jni/{abi}:{NDK}/lib/{abi}",
            LOGCAT=str(logcat),
            APK=str(apk),
            ASSET_NAME=asset.name,
            ASSET_OFFSET=str(offset),
            ASSET_LENGTH=str(length),
        )

    assert run_app(asset.stat().st_size) == "Loaded 0110, trained to 1001\n"
    assert not logcat.exists()
    error = run_app(asset.stat().st_size - 1)
    assert error.startswith("capstan_archive_read_descriptor: ")
    assert logcat.read_text() == f"E/capstan: {error}"


def run_dart_hook(folder, architecture, compiler=None, **more):
    """Returns the files that it would have bundled."""
    settings = {"target_os": "android", "target_architecture": architecture}
    if compiler:
        settings["c_compiler"] = {"cc": str(compiler)}
    request = {
        "package_root": str(ROOT / "bindings/dart"),
        "out_file": str(folder / "output.json"),
        "out_dir_shared": str(PORTS),  # where it finds its work done
        "config": {"extensions": {"code_assets": settings}},
    }
    (folder / "input.json").write_text(json.dumps(request | more))
    hook = ["dart", "--disable-dart-dev", ROOT / "bindings/dart/hook/build.dart"]
    output_of(
        *hook, f"--config={folder}/input.json", **({"ANDROID_NDK_HOME": ""} if compiler else {})
    )
    assets = json.loads((folder / "output.json").read_text())["assets"]
    return sorted(Path(asset["encoding"]["file"]) for asset in assets)


def test_the_dart_hook_builds_with_the_ndk(tmp_path, abi):
    # One way of finding the NDK for each.
    compiler = NDK / "toolchains/llvm/prebuilt/linux-x86_64/bin/clang"
    bundled = run_dart_hook(tmp_path, *(("x64", None) if abi == "x86_64" else ("arm64", compiler)))
    assert [path.name for path in bundled] == ["libcapstan.so", PLUGIN]
    elf = output_of("readelf", "-hd", bundled[0])
    assert MACHINES[abi] in elf
    assert "liblog.so" in elf


def test_the_dart_hook_takes_the_folder_of_its_target(aar, tmp_path):
    (tmp_path / "libcapstan.so").touch()
    (tmp_path / "android_arm64").symlink_to(aar / "jni/arm64-v8a")
    pubspec = {"base_path": str(tmp_path / "pubspec.yaml"), "defines": {"natives": "."}}
    bundled = run_dart_hook(tmp_path, "arm64", user_defines={"workspace_pubspec": pubspec})
    assert bundled == [tmp_path / "android_arm64" / name for name in ("libcapstan.so", PLUGIN)]
