import json
import unittest
from pathlib import Path

from support import ProgramTest

SOURCE = """#include <dotcompute/kernel.hpp>
DC_KERNEL void mark(dc::Context ctx, dc::Span2D<int> image) { image(ctx.global_id.y, ctx.global_id.x) = 1; }
DC_KERNEL void race(dc::Context ctx, dc::Span<int> total) { total[0] += ctx.global_id.x; }
DC_KERNEL void greet(int number) { dc::printf("hello %d\\n", number); }
"""


class Check(ProgramTest):
    def run_source(self, kernel, grid, *words, **options):
        Path("k.cpp").write_text(SOURCE)
        return self.dotcompute("run", "k.cpp", "--kernel", kernel, "--grid", grid, *words, **options)

    def test_a_finding_has_status_1_and_saves_nothing(self):
        # The index stays inside the buffer, and leaves only its row.
        words = ["image=zeros:3,4", "--check", "--save", "image=out.npy"]
        says = ["k.cpp:2:", "'mark'", "'image'"]
        self.run_source("mark", "5,1", *words, status=1, says=says, environment={"DOTCOMPUTE_CHECK": "0"})
        self.assertFalse(Path("out.npy").exists())
        self.assertIn(b"no finding", self.run_source("mark", "4,3", *words).stdout)
        self.assertTrue(Path("out.npy").exists())

    def test_json_lists_the_findings(self):
        def findings(*words, **options):
            return json.loads(self.run_source(*words, "--json", "--device", "cpu", **options).stdout).get("findings")

        (found,) = findings("mark", "1,4", "image=zeros:3,4", "--check", status=1)
        self.assertEqual(
            [found[key] for key in ["kind", "variable", "index", "size"]], ["out_of_bounds", "image", 3, 3]
        )
        self.assertEqual((found["step"]["item"], found["step"]["writes"], found["other"]), ([0, 3, 0], True, None))

        found = findings("race", "2", "total=0", status=1, environment={"DOTCOMPUTE_CHECK": "1"})[0]
        self.assertEqual(found["kind"], "race")
        self.assertCountEqual([found["step"]["item"], found["other"]["item"]], [[0, 0, 0], [1, 0, 0]])

        self.assertEqual(findings("race", "1", "total=0", "--check"), [])
        self.assertIsNone(findings("race", "1", "total=0"))

    def test_a_kernel_prints_once_and_stays_out_of_json(self):
        text = self.run_source("greet", "1", "number=7", "--repeat", "3").stdout
        self.assertTrue(text.startswith(b"hello 7\ngreet on "), text)
        result = self.run_source("greet", "1", "number=7", "--repeat", "3", "--json")
        self.assertEqual(json.loads(result.stdout)["kernel"], "greet")
        self.assertEqual(result.stderr, b"hello 7\n")


if __name__ == "__main__":
    unittest.main()
