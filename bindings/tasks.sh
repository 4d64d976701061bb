# shellcheck shell=bash
# What `dev` does for the language packages. Each language's own tasks.sh defines, with paths absolute:
#
#   NAME_tools                     puts its tools on the PATH, or fails
#   NAME_check, NAME_format        its linters, and its formatter
#   NAME_package NATIVES OUT       builds its package around the libraries in NATIVES
#   NAME_test NATIVES              runs its own tests
#   NAME_install OUT PROJECT       makes a user's project with that package, and in it a script:
#                                  PROJECT/run FILE [ARGUMENT...] runs a program
#   NAME_install_git URL PROJECT   the same from a repository, where the language can

readonly LANGUAGES=(python dart java)
readonly NATIVES=$PWD/build/natives
readonly PACKAGES=$PWD/build/packages

for language in "${LANGUAGES[@]}"; do
  # shellcheck source=/dev/null
  [[ ! -f bindings/$language/tasks.sh ]] || source "bindings/$language/tasks.sh"
done

# from_conda_forge PACKAGE: installs it under .cache, if it can, and puts it on the PATH.
from_conda_forge() {
  local prefix=$PWD/.cache/${1%%=*}
  if [[ ! -f $prefix/installed ]]; then
    command -v micromamba >/dev/null || return 1
    echo "Installing $1 from conda-forge"
    rm -rf "$prefix"
    micromamba create --yes --quiet --prefix "$prefix" --override-channels -c conda-forge "$1" ||
      die "micromamba could not install $1"
    touch "$prefix/installed"
  fi
  PATH=$prefix/bin:$PATH
}

# Sets `chosen` to those of the named languages, or of all, whose tools are there.
choose_languages() {
  local language
  chosen=()
  (($#)) || set -- "${LANGUAGES[@]}"
  for language; do
    declare -F "${language}_tools" >/dev/null ||
      die "unknown language \"$language\": choose from ${LANGUAGES[*]}"
    if "${language}_tools"; then
      chosen+=("$language")
    elif [[ -n ${CAPSTAN_SKIP_NOTHING:-} ]]; then
      die "the tools for $language are missing"
    else
      echo "dev: skipping $language: put its tools on the PATH, or micromamba, which fetches them" >&2
    fi
  done
}

# for_languages TASK
for_languages() {
  local language
  choose_languages
  for language in "${chosen[@]}"; do "${language}_$1"; done
}

# The library, its plug-ins and their notices, as each package carries them.
stage_natives() {
  need_for_library ocl-icd-opencl-dev
  configure build
  build build capstan
  build build capstan_plugins
  rm -rf "$NATIVES"
  mkdir -p "$NATIVES"
  local library
  for library in build/lib/libcapstan.so build/lib/libcapstan_backend_*.so; do
    strip --strip-unneeded -o "$NATIVES/${library##*/}" "$library"
  done
  cp NOTICES "$NATIVES"
}

# build_packages [LANGUAGE...]
build_packages() {
  local language
  choose_languages "$@"
  stage_natives
  for language in "${chosen[@]}"; do
    rm -rf "${PACKAGES:?}/$language"
    mkdir -p "$PACKAGES/$language"
    "${language}_package" "$NATIVES" "$PACKAGES/$language"
  done
  find "$PACKAGES" -mindepth 2 -maxdepth 2
}

# A folder outside the checkout, with a project for each language, which goes when `dev` ends.
make_projects_folder() {
  [[ -z ${PROJECTS:-} ]] || rm -rf "$PROJECTS"
  PROJECTS=$(mktemp -d)
  trap 'rm -rf "$PROJECTS"' EXIT
}

# install_packages [LANGUAGE...]
install_packages() {
  local language
  build_packages "$@"
  make_projects_folder
  tests/bindings/c_project.sh build "$PROJECTS/c"
  for language in "${chosen[@]}"; do
    mkdir "$PROJECTS/$language"
    "${language}_install" "$PACKAGES/$language" "$PROJECTS/$language"
  done
}

# use_projects PYTEST_ARGUMENT...
use_projects() {
  need_venv "$PYTHON_TESTS" tests/requirements.txt
  CAPSTAN_PROJECTS=$PROJECTS "$PYTHON_TESTS/bin/python" -B -m pytest -q "$@"
}

# test_bindings [LANGUAGE...]
test_bindings() {
  local language
  need pocl-opencl-icd
  install_packages "$@"
  for language in "${chosen[@]}"; do
    echo "== $language"
    "${language}_test" "$NATIVES"
  done
  # The other examples need a network.
  [[ ! -d $PROJECTS/java ]] || use_projects tests/jobs/test_solve_and_fit.py
  use_projects tests/bindings
}

# The examples, on real weights and data. Their tests run beside the installed wheel.
test_jobs() {
  need dataset-fashion-mnist
  install_packages
  local venv=$PROJECTS/python/venv
  "$venv/bin/pip" install --quiet -r tests/jobs/requirements.txt
  CAPSTAN_PROJECTS=$PROJECTS env -u CAPSTAN_LIBRARY "$venv/bin/python" -B -m pytest -q tests/jobs
}

# Each of these builds the library afresh, from what has been committed.
test_installs_from_git() {
  local language
  need_for_library git
  choose_languages
  make_projects_folder
  tests/bindings/c_project.sh "file://$PWD" "$PROJECTS/c"
  for language in "${chosen[@]}"; do
    declare -F "${language}_install_git" >/dev/null || continue
    mkdir "$PROJECTS/$language"
    "${language}_install_git" "file://$PWD" "$PROJECTS/$language"
  done
  use_projects tests/bindings -k checkpoint
}
