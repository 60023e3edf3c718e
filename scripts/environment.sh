# shellcheck shell=bash disable=SC2034
# What the scripts share. Sourcing it changes to the root of the checkout.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
cd "$root" || exit 1
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)}

# Outside the checkout, and keyed by relative paths, so that all clones share them. CMake looks there too.
cache=${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/dotcompute-development
venv=$cache/venv
conda=$cache/conda
export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1

fail() {
  echo "$1" >&2
  exit "${2:-1}"
}

is_macos() { [[ $(uname -s) == Darwin ]]; }

# only_on_linux REASON
only_on_linux() {
  if is_macos; then fail "$0 runs only on Linux, since $1"; fi
}

# Apple's own compiler is too old on macOS 12, and the kernel compiler needs Homebrew's LLVM in any case.
use_homebrew() {
  local prefix
  prefix=$(brew --prefix)
  export CC=${CC:-$prefix/opt/llvm@19/bin/clang} CXX=${CXX:-$prefix/opt/llvm@19/bin/clang++}
  export CMAKE_PREFIX_PATH=${CMAKE_PREFIX_PATH:+$CMAKE_PREFIX_PATH:}$prefix
}

# build [TARGET...]: configures build/ if need be, then builds the targets, or everything.
build() {
  if ! [[ -e build/build.ninja ]] || ! grep -qxF "CMAKE_HOME_DIRECTORY:INTERNAL=$root" build/CMakeCache.txt; then
    if is_macos; then
      use_homebrew
      # The SDK and Homebrew's libraries move on, and a new warning of theirs must not stop the build.
      cmake --preset default --fresh --log-level=WARNING -DDOTCOMPUTE_WERROR=OFF
    else
      cmake --preset default --fresh --log-level=WARNING
    fi
  fi
  cmake --build build --parallel "$jobs" --target "${@:-all}"
}
