#!/usr/bin/env bash
# Makes a user's project for C, like those of bindings/tasks.sh, from a build or from a repository.
# Usage: c_project.sh BUILD_FOLDER|URL PROJECT
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
project=$2
mkdir "$project"

# Makes the fetching project's dependencies look uninstalled, and their releases local repositories.
mirror_releases() {
  local name repository tag folder count=0 mirror
  while read -r name repository tag folder; do
    mirror=$project/mirrors/$name
    mkdir -p "$mirror/$folder"
    cp -r "$(find /usr/include -maxdepth 2 -type d -name "$name" -print -quit)" "$mirror/$folder"
    git -C "$mirror" init -q
    git -C "$mirror" add .
    git -C "$mirror" -c user.name=test -c user.email=test@localhost commit -qm "$tag"
    git -C "$mirror" tag "$tag"
    export "GIT_CONFIG_KEY_$count=url.file://$mirror.insteadOf" "GIT_CONFIG_VALUE_$count=$repository"
    export GIT_CONFIG_COUNT=$((++count))
  done < <(sed -En 's|^capstan_find_headers\(\w+ (\w+)/\S+ (.*)\)$|\1 \2|p' "$here/../../cmake/dependencies.cmake")
}

if [[ $1 == *://* ]]; then
  mirror_releases
  cp "$here/fetching/CMakeLists.txt" "$here/exchange.c" "$project"
  cmake -S "$project" -B "$project/build" --log-level=WARNING "-DREPOSITORY=$1" \
    -DCMAKE_BUILD_TYPE=Release "-DCMAKE_IGNORE_PATH=/usr/include;/usr/include/eigen3"
  [[ -d $project/build/_deps/capstan_highway-src && -d $project/build/_deps/capstan_eigen-src ]]
  cmake --build "$project/build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" >/dev/null
  # It has the one program.
  # shellcheck disable=SC2016
  printf '#!/bin/sh\nshift\nexec "$(dirname "$0")/build/exchange" "$@"\n' >"$project/run"
else
  cmake --install "$1" --prefix "$project" >/dev/null
  cat >"$project/run" <<'END'
#!/bin/sh
set -e
project=$(dirname "$0")
libraries=$(dirname "$(find "$project" -name libcapstan.so)")
cc -std=gnu99 -O2 "$1" -I"$project/include" -L"$libraries" -Wl,-rpath,"$libraries" -lcapstan -o "$project/program"
shift
exec "$project/program" "$@"
END
fi
chmod +x "$project/run"
