# shellcheck shell=bash disable=SC2034
# What the scripts share. Sourcing it changes to the root of the checkout.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
cd "$root" || exit 1
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

# Outside the checkout, and keyed by relative paths, so that all clones share them.
cache=${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/dotcompute-development
venv=$cache/venv
export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1

fail() {
  echo "$1" >&2
  exit "${2:-1}"
}

# build [TARGET...]: configures build/ if need be, then builds the targets, or everything.
build() {
  if ! [[ -e build/build.ninja ]] || ! grep -qxF "CMAKE_HOME_DIRECTORY:INTERNAL=$root" build/CMakeCache.txt; then
    cmake --preset default --fresh --log-level=WARNING
  fi
  cmake --build build --parallel "$jobs" --target "${@:-all}"
}
