# shellcheck shell=bash
# The Dart package's part of bindings/tasks.sh.

readonly DART_PACKAGE=$PWD/bindings/dart
# These use the package from outside it.
readonly DART_PROGRAMS=("$PWD/tests/bindings/exchange.dart" "$PWD/tests/bench/languages/timings.dart")

dart_tools() {
  command -v dart >/dev/null || from_conda_forge dart-sdk=3.12.1 || return
  local sdk
  sdk=$(dirname "$(command -v dart)")/..
  # The analyser needs this file, which conda-forge leaves out.
  [[ ! -d $sdk/conda-meta || -f $sdk/version ]] || dart --version | cut -d' ' -f4 >"$sdk/version"
}

# dart_resolve FOLDER
dart_resolve() { dart pub get --offline --directory "$1" >/dev/null; }

dart_check() {
  dart_resolve "$DART_PACKAGE"
  dart format --output=none --set-exit-if-changed "$DART_PACKAGE" "${DART_PROGRAMS[@]}"
  dart analyze --fatal-infos --packages="$DART_PACKAGE/.dart_tool/package_config.json" \
    "$DART_PACKAGE" "${DART_PROGRAMS[@]}"
}

dart_format() {
  dart_resolve "$DART_PACKAGE"
  dart format "$DART_PACKAGE" "${DART_PROGRAMS[@]}"
}

dart_package() {
  local package=$2/capstan architecture
  case $(uname -m) in
    x86_64) architecture=x64 ;;
    aarch64) architecture=arm64 ;;
    *) die "the Dart package does not know the architecture $(uname -m)" ;;
  esac
  mkdir -p "$package/native/linux_$architecture"
  tar -C "$DART_PACKAGE" --exclude=.dart_tool --exclude=pubspec.lock --exclude=build \
    -c pubspec.yaml hook lib example | tar -C "$package" -x
  cp "$1"/*.so "$package/native/linux_$architecture"
  cp "$1/NOTICES" "$package"
  # The pages that it links to stay behind.
  sed -E 's/\[([^]]+)\]\([^) ]+\)/\1/g' docs/dart.md >"$package/README.md"
}

# The tests run in a copy of the package, so the hook finds the libraries as it does for a user.
dart_test() {
  local folder=$PWD/build/dart-tests
  rm -rf "$folder"
  dart_package "$1" "$folder"
  cp -r "$DART_PACKAGE/test" "$folder/capstan"
  dart_resolve "$folder/capstan"
  (cd "$folder/capstan" && dart run --enable-asserts test/all.dart)
}

# dart_project PROJECT DEPENDENCY
dart_project() {
  mkdir "$1/bin"
  cat >"$1/pubspec.yaml" <<END
name: project
environment:
  sdk: ^3.10.0
dependencies:
  capstan: $2
END
  # Dart runs the hooks of the current folder's project, so paths in arguments must be absolute.
  cat >"$1/run" <<END
#!/bin/sh
set -e
export PUB_CACHE="$1/cache"
cp "\$(dirname "\$1")"/*.dart "$1/bin"
cp "\$1" "$1/bin/main.dart"
shift
cd "$1"
exec "$(command -v dart)" run --verbosity=error bin/main.dart "\$@"
END
  chmod +x "$1/run"
  PUB_CACHE=$1/cache dart pub get --directory "$1" >/dev/null
}

dart_install() {
  cp -r "$1/capstan" "$2"
  dart_project "$2" "{path: capstan}"
}

dart_install_git() { dart_project "$2" "{git: {url: '$1', path: bindings/dart}}"; }
