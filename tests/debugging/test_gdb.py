"""Starts debuggee under gdb, which scripts/setup installs."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

DEBUGGEE = Path(os.environ["DOTCOMPUTE_TEST_BIN"]).resolve() / "debuggee"
SOURCE = Path(__file__).resolve().with_name("kernels.cpp")
ITEM = "ctx.global_id.x == 37"
CACHE = tempfile.TemporaryDirectory()
os.environ["DOTCOMPUTE_CACHE_DIR"] = CACHE.name


def place(comment):
    lines = SOURCE.read_text().splitlines()
    (number,) = (index + 1 for index, line in enumerate(lines) if line.endswith(f"// {comment}"))
    return f"kernels.cpp:{number}"


class GdbTest(unittest.TestCase):
    arguments = ()
    environment = ()

    def debug(self, breakpoint, *steps):
        """Stops once and takes the steps: each a command, or an expression and how it must print."""
        commands = ["set breakpoint pending on", f"break {breakpoint}", "run", "delete"]
        commands += [step if isinstance(step, str) else f"print {step[0]}" for step in steps]
        words = ["gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off"]
        words += [word for command in [*commands, "continue"] for word in ("-ex", command)]
        output = subprocess.run(
            [*words, "--args", DEBUGGEE, *self.arguments],
            env={**os.environ, "LC_ALL": "C", **dict(self.environment)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
            check=False,
        ).stdout
        self.assertRegex(output, r"Breakpoint 1(\.\d+)?, ")
        self.assertNotIn("Error in testing", output)
        expected = [step[1] for step in steps if not isinstance(step, str)]
        self.assertEqual(re.findall(r"^\$\d+ = (.*)$", output, re.MULTILINE), expected, output)
        self.assertIn("results 228 987", output)
        return output


class Generated(GdbTest):
    def test_prints_parameters_and_locals(self):
        output = self.debug(
            f"{place('in a loop')} if {ITEM} && tap == 1",
            ("ctx.local_id", "{x = 5, y = 0, z = 0}"),
            ("ctx.group_id.x", "2"),
            ("in.size_", "66"),
            ("in.data_[i]@3", "{37, 38, 39}"),
            ("out.size_", "64"),
            ("taps", "3"),
            ("tap", "1"),
            ("window", "{74, 76, 0}"),
            ("sum", "74"),
            "next",
            ("sum", "150"),
            "info locals",
        )
        self.assertIn("sum += window[tap % 3];", output)
        self.assertIn("\nwindow = {74, 76, 0}\n", output)

    def test_a_helper_has_a_frame_of_its_own(self):
        output = self.debug(
            f"{place('in a helper')} if value == 65",
            ("doubled", "130"),
            "backtrace",
            "up",
            ("ctx.global_id.x", "63"),
            ("tap", "2"),
            ("window", "{126, 128, 0}"),
        )
        self.assertRegex(output, rf"#0 +twice \(value=65\) at .*{place('in a helper')}\n#1 +smooth \(.*taps=3\)")

    def test_an_item_keeps_its_own_variables_across_a_barrier(self):
        self.debug(
            f"{place('between barriers')} if {ITEM} && round == 1",
            ("t", "1"),
            ("rounds", "2"),
            ("in.data_[37]", "37"),
            ("value", "138"),
            ("history", "{37, 138}"),
            ("tile", "{239, 238, 237, 236}"),
            "next",
            ("value", "237"),
        )

    def test_stops_at_a_barrier_and_follows_an_item_through_it(self):
        self.debug(
            f"{place('a barrier')} if {ITEM}",
            ("round", "0"),
            ("tile[1]", "137"),
            ("value", "37"),
            f"tbreak +1 if {ITEM}",
            "continue",
            ("round", "0"),
            ("tile", "{136, 137, 138, 139}"),
        )

    def test_an_item_keeps_them_across_a_subgroup_operation(self):
        self.debug(
            f"{place('after a subgroup operation')} if {ITEM}",
            ("ctx.lane", "1"),
            ("value", "237"),
            ("total", "950"),
            ("history", "{37, 138}"),
        )


class CompiledAtRunTime(Generated):
    arguments = (SOURCE, "0")


class Vectorised(GdbTest):
    arguments = (SOURCE, "3")

    def test_lines_and_frames_hold(self):
        output = self.debug(place("doubling"), "backtrace")
        self.assertRegex(output, rf"#0 +twice \(.*\) at .*{place('doubling')}\n#1 +smooth \(")
        output = self.debug(place("between barriers"))
        self.assertRegex(output, rf"reverse \(.*\) at .*{place('between barriers')}")


class OptimisedOneItemAtATime(GdbTest):
    arguments = (SOURCE, "3")
    environment = (("DOTCOMPUTE_TARGETS", "scalar"),)

    def test_prints_the_variables_that_are_in_use(self):
        self.debug(f"{place('in a loop')} if i == 37 && tap == 1", ("ctx.global_id.x", "37"), ("sum", "74"))


if __name__ == "__main__":
    unittest.main()
