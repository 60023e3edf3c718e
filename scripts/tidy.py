"""Runs clang-tidy on source files, except those that passed before with the same inputs.

The inputs are the tool's version, its configuration for the file, the compile command, and the contents of the file and
of all that it includes. Files that the build compiles as one are checked as one, and are put end to end for that since
some checks pass over an included file. Run from the root of a checkout that is built in build/.
"""

import argparse
import bisect
import functools
import hashlib
import json
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

TIDY = "clang-tidy-19"
CLANG = "clang-19"
ROOT = Path.cwd()
BUILD = ROOT / "build"
SCOPE = f"--load={BUILD / 'tidy' / 'tidy_scope.so'}"
KERNEL_FLAGS = ["-std=c++20", f"-I{ROOT / 'include'}", f"-I{ROOT / 'tests'}"]


def run(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, cwd=BUILD, capture_output=True, text=True, errors="replace", check=False)


@dataclass
class Unit:
    sources: list[Path]
    flags: list[str]


def read_units(wanted: set[Path]) -> list[Unit]:
    """Takes from `wanted` the files that the build compiles. Flags about outputs and g++'s warnings are left out."""
    units = []
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        members = re.findall(r'#include "(.*)"', file.read_text()) if file.parent.name == "Unity" else [file]
        sources = [path for member in members if (path := Path(member).resolve()) in wanted]
        wanted.difference_update(sources)
        words = shlex.split(entry["command"])
        if sources:
            units.append(Unit(sources, [word for word in words[1 : words.index("-o")] if word[:2] != "-W"]))
    return units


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


def join(sources: list[Path]) -> tuple[Path, list[int]]:
    """Writes them into one file, and gives the number of lines before each."""
    text, starts = "", []
    for source in sources:
        text += "#define DC_NEXT_FILE\n"  # After a macro, a header may be included again.
        starts.append(text.count("\n"))
        text += source.read_text()
    path = BUILD / "tidy" / sources[0].relative_to(ROOT)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path, starts


def is_in_applications(source: Path) -> bool:
    """An application's globals may call such code after its own statics have been destroyed, so it must have none."""
    top, folder, *_ = source.relative_to(ROOT).parts
    return top == "src" and folder not in ("cli", "compiler")


def check(unit: Unit, version: str, cache: Path) -> str:
    file, starts = join(unit.sources) if len(unit.sources) > 1 else (unit.sources[0], [0])
    flags = [*unit.flags, f"-iquote{unit.sources[0].parent}"]
    if is_in_applications(unit.sources[0]):
        flags.append("-Wexit-time-destructors")
    key = fingerprint(file, flags, version)
    if key and (cache / key).exists():
        return "unchanged"

    def in_source(place: re.Match[str]) -> str:
        index = max(bisect.bisect_left(starts, int(place[1])) - 1, 0)
        return f"{unit.sources[index]}:{int(place[1]) - starts[index]}"

    result = run(TIDY, SCOPE, "--quiet", str(file), "--", *flags)
    if result.returncode != 0:
        print(re.sub(re.escape(str(file)) + r":(\d+)", in_source, result.stdout + result.stderr), flush=True)
        return "failed"
    if key:
        (cache / key).touch()
    return "clean"


def finds_a_planted_fault() -> bool:
    path = BUILD / "tidy" / "planted.cpp"
    path.write_text("#include <string>\nbool is_empty(const std::string& text) { return text.size() == 0; }\n")
    return "container-size-empty" in run(TIDY, SCOPE, "--quiet", str(path), "--", "-std=c++20").stdout


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True, help="folder that records which inputs passed")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    version = run(TIDY, "--version").stdout + digest(ROOT / "scripts" / "tidy_scope.cpp")
    if not finds_a_planted_fault():
        print("clang-tidy passes over the project's own code; mend scripts/tidy_scope.cpp")
        return 1
    wanted = {file.resolve() for file in arguments.files}
    units = read_units(wanted)
    for source in sorted(wanted):
        if is_kernel_file(source):
            units.append(Unit([source], KERNEL_FLAGS))
        else:
            print(f"{source}: skipped, as this configuration does not build it", flush=True)

    with ThreadPoolExecutor(arguments.jobs) as pool:
        results = pool.map(lambda unit: [check(unit, version, arguments.cache)] * len(unit.sources), units)
        outcomes = [outcome for result in results for outcome in result]
    print("clang-tidy:", ", ".join(f"{outcomes.count(outcome)} {outcome}" for outcome in sorted(set(outcomes))))
    return 1 if "failed" in outcomes else 0


if __name__ == "__main__":
    sys.exit(main())
