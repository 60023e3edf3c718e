"""Runs clang-tidy on source files, except those that passed before with the same inputs.

The inputs are the tool's version, its configuration for the file, the compile command, and the contents of the file and
of all that it includes. Run from the root of a checkout that is built in build/.
"""

import argparse
import functools
import hashlib
import json
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = "clang-tidy-19"
CLANG = "clang-19"
ROOT = Path.cwd()
BUILD = ROOT / "build"
KERNEL_FLAGS = ["-std=c++20", f"-I{ROOT / 'include'}", f"-I{ROOT / 'tests'}"]


def run(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, cwd=BUILD, capture_output=True, text=True, errors="replace", check=False)


def read_flags() -> dict[Path, list[str]]:
    """The flags of each file that the build compiles, less those about outputs and g++'s warnings."""
    flags = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags[Path(entry["file"]).resolve()] = [word for word in words[1 : words.index("-o")] if word[:2] != "-W"]
    return flags


def is_kernel_file(source: Path) -> bool:
    """Only dotcompute-compiler sees these in the build, but they are valid host code too."""
    pattern = r'^(template.*)?\s*DC_KERNEL\b|^#include (<dotcompute/kernel/|"\w*kernels\.hpp")'
    return re.search(pattern, source.read_text(errors="replace"), re.MULTILINE) is not None


@functools.cache
def digest(path: Path) -> str:
    # Generated headers name files by their full path, which differs between clones.
    return hashlib.sha256(path.read_bytes().replace(bytes(ROOT), b"")).hexdigest()


def fingerprint(source: Path, flags: list[str], version: str) -> str | None:
    """None if the file cannot be preprocessed; clang-tidy then says why."""
    listing = run(CLANG, *flags, "-w", "-M", "-MT", "inputs", str(source))
    if listing.returncode != 0:
        return None
    words = re.findall(r"(?:\\ |\S)+", listing.stdout.replace("\\\n", " "))[1:]
    paths = [BUILD / re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in words]
    configuration = run(TIDY, "--dump-config", str(source), "--").stdout
    parts = [version, configuration, *flags, *(f"{path} {digest(path)}" for path in paths)]
    return hashlib.sha256("\0".join(parts).replace(str(ROOT), "").encode()).hexdigest()


def check(source: Path, flags: list[str], version: str, cache: Path) -> str:
    key = fingerprint(source, flags, version)
    if key and (cache / key).exists():
        return "unchanged"
    result = run(TIDY, "--quiet", str(source), "--", *flags)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
        return "failed"
    if key:
        (cache / key).touch()
    return "clean"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True, help="folder that records which inputs passed")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    version = run(TIDY, "--version").stdout
    known = read_flags()

    def check_file(file: Path) -> str:
        source = file.resolve()
        if source not in known and not is_kernel_file(source):
            print(f"{file}: skipped, as this configuration does not build it", flush=True)
            return "skipped"
        return check(source, known.get(source, KERNEL_FLAGS), version, arguments.cache)

    with ThreadPoolExecutor(arguments.jobs) as pool:
        outcomes = list(pool.map(check_file, arguments.files))
    print("clang-tidy:", ", ".join(f"{outcomes.count(outcome)} {outcome}" for outcome in sorted(set(outcomes))))
    return 1 if "failed" in outcomes else 0


if __name__ == "__main__":
    sys.exit(main())
