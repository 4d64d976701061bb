#!/usr/bin/env bash
# Runs what pack.sh gathered on the CUDA back end. It builds, installs and downloads nothing.
# Usage: run.sh KIT_FOLDER [STEP...]
set -euo pipefail

readonly STEPS=(plugin opcodes backends linalg sparse traces sanitizer bench)

tests=$(cd "$(dirname "$0")/.." && pwd)
kit=$(cd "${1:?the folder that pack.sh filled}" && pwd)
shift
python=$tests/../.cache/tests/bin/python
[[ -x $python ]] || python=python3
python=${CAPSTAN_TEST_PYTHON:-$python}

export CAPSTAN_BACKEND=cuda CAPSTAN_FALLBACK=0
export CAPSTAN_LIBRARY=$kit/lib/libcapstan.so CAPSTAN_TEST_PLUGIN=$kit/lib/libcapstan_backend_cuda.so
export LD_LIBRARY_PATH=$kit/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

die() {
  echo "dev: $*" >&2
  exit 1
}

step_plugin() { "$kit/bin/capstan_plugin_tests" '[table],[cuda]'; }

step_opcodes() { CAPSTAN_TEST_SEEDS=${CAPSTAN_TEST_SEEDS:-40} "$kit/bin/capstan_tests" '[backends]'; }

step_backends() {
  cd "$tests"
  "$python" -B -m pytest -q backends
}

step_linalg() {
  cd "$tests"
  "$python" -B -m pytest -q linalg --ignore linalg/test_providers.py
}

step_sparse() {
  cd "$tests"
  "$python" -B -m pytest -q sparse
}

step_traces() {
  if [[ ! -d $kit/conformance ]]; then
    echo "There were no traces to pack."
    return
  fi
  "$python" -B "$kit/conformance/replay.py" "$CAPSTAN_LIBRARY" "$kit"/conformance/traces/*.json
}

step_sanitizer() {
  command -v compute-sanitizer >/dev/null || die "compute-sanitizer is not on the path"
  # Some cases provoke CUDA's errors on purpose, and one forks.
  local sanitize=(compute-sanitizer --error-exitcode 1 --report-api-errors no) tool
  "${sanitize[@]}" "$kit/bin/capstan_plugin_tests" '[table]~[fork],[cuda]'
  for tool in memcheck racecheck synccheck; do
    CAPSTAN_TEST_SEEDS=10 "${sanitize[@]}" --tool $tool "$kit/bin/capstan_tests" '[grind],[sequences]'
  done
}

step_bench() {
  CAPSTAN_PEERS=${CAPSTAN_PEERS:-$(python3 -c 'import sys; print(sys.prefix)')} \
    "$python" -B "$tests/bench/main.py" launches race --device cuda --library "$CAPSTAN_LIBRARY"
}

(($#)) || set -- "${STEPS[@]}"
for step; do
  declare -F "step_$step" >/dev/null || die "unknown step \"$step\": choose from ${STEPS[*]}"
done
"$kit/bin/capstan_plugin_tests" '[start]' || die "the CUDA back end cannot start here"

# Time on a card is scarce, so one failure does not hide the rest.
failed=()
for step; do
  echo "== $step"
  started=$SECONDS
  # Bash would ignore -e inside a step that was tested directly.
  set +e
  (
    set -e
    "step_$step"
  )
  status=$?
  set -e
  if ((status == 0)); then
    echo "== $step passed in $((SECONDS - started)) s"
  else
    failed+=("$step")
  fi
done
((${#failed[@]} == 0)) || die "these steps failed: ${failed[*]}"
