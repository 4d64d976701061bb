# shellcheck shell=bash
# Python's part of bindings/tasks.sh. `dev` itself runs ruff, on all of the project's Python.

readonly PYTHON_BUILDER=.cache/wheel

python_tools() { need python3 python3-venv; }

python_check() {
  need_python_tools
  "$PYTHON_TOOLS/bin/mypy" bindings/python/capstan bindings/python/examples tests/bindings/exchange.py
}

python_format() {
  need_python_tools
  "$PYTHON_TOOLS/bin/ruff" format --quiet bindings/python
}

python_package() {
  need_venv "$PYTHON_BUILDER" bindings/python/build-requirements.txt
  "$PYTHON_BUILDER/bin/pip" wheel --quiet --no-deps --no-build-isolation --wheel-dir "$2" \
    --config-settings "cmake.define.CAPSTAN_NATIVES=$1" .
}

python_test() {
  need_venv "$PYTHON_TESTS" tests/requirements.txt
  CAPSTAN_LIBRARY=$1/libcapstan.so PYTHONPATH=$PWD/bindings/python \
    "$PYTHON_TESTS/bin/python" -B -m pytest -q bindings/python/tests
}

# python_project REQUIREMENT PROJECT
python_project() {
  "$PYTHON" -m venv "$2/venv"
  "$2/venv/bin/pip" install --quiet --no-compile "$1"
  # shellcheck disable=SC2016
  printf '#!/bin/sh\nunset CAPSTAN_LIBRARY\nexec "$(dirname "$0")/venv/bin/python" -Es "$@"\n' >"$2/run"
  chmod +x "$2/run"
  "$2/run" -c 'import capstan, pathlib
assert (pathlib.Path(capstan.__file__).parent / "lib/NOTICES").is_file(), "NOTICES is missing"
assert "opencl" in capstan.backends(), "the OpenCL plug-in is missing"'
}

python_install() { python_project "$(echo "$1"/capstan-*-py3-none-*.whl)" "$2"; }

python_install_git() {
  need ocl-icd-opencl-dev
  python_project "git+$1" "$2"
}
