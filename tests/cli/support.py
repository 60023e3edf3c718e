"""Runs the programs in DOTCOMPUTE_TEST_BIN, each test in an empty folder of its own."""

import functools
import os
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

import numpy as np

BIN = Path(os.environ["DOTCOMPUTE_TEST_BIN"]).resolve()
KERNELS = Path(__file__).resolve().with_name("kernels.cpp")
SCRATCH = tempfile.TemporaryDirectory()
os.environ["DOTCOMPUTE_CACHE_DIR"] = str(Path(SCRATCH.name) / "cache")

POINT = np.dtype([("x", "f4"), ("y", "f4")])
PARTICLE = np.dtype([("kind", "i1"), ("mass", "f8"), ("position", POINT), ("history", "i2", (3,))], align=True)

SCALE = """#include <dotcompute/kernel.hpp>
#ifndef FACTOR
#define FACTOR 2
#endif
DC_KERNEL void scale(dc::Context ctx, dc::Span<float> data) { data[ctx.global_id.x] *= FACTOR; }
"""


@functools.cache
def bundle():
    """kernels.cpp, compiled once."""
    path = Path(SCRATCH.name) / "kernels.dcb"
    subprocess.run([BIN / "dotcompute", "compile", KERNELS, "--target", "native", "-o", path], check=True)
    return path


def wait_until(look):
    """Returns what `look` gives, once that is true. The limit only turns a hang into a failure."""
    limit = time.monotonic() + 120
    while not (found := look()):
        if time.monotonic() > limit:
            raise TimeoutError("the condition never came true")
        time.sleep(0.05)
    return found


class ProgramTest(unittest.TestCase):
    def setUp(self):
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(tempfile.mkdtemp(prefix="a folder ", dir=SCRATCH.name))

    def program(self, name, *words, status=0, says=(), environment=None, **options):
        """Checks the exit status, and that the standard error holds `says`: a text, or several."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        environment = {**os.environ, **(environment or {})}
        result = subprocess.run([BIN / name, *words], env=environment, timeout=300, check=False, **options)
        errors = result.stderr.decode(errors="replace")
        self.assertEqual(result.returncode, status, errors)
        for text in [says] if isinstance(says, str) else says:
            self.assertIn(text, errors)
        return result

    def dotcompute(self, *words, **options):
        return self.program("dotcompute", *words, **options)

    def run_kernel(self, kernel, *words, grid=64, **options):
        return self.dotcompute("run", bundle(), "--kernel", kernel, "--grid", str(grid), *words, **options)

    def copied(self, kind, value, count, **options):
        """What the kernel found in its input."""
        words = [f"from={value}", f"to=zeros:{count}", "--save", "to=to.npy"]
        self.run_kernel(f"copy_{kind}", *words, grid=count, **options)
        return np.load("to.npy")

    def assert_same(self, found, expected):
        self.assertEqual((found.dtype, found.shape), (expected.dtype, expected.shape))
        np.testing.assert_array_equal(found, expected)
