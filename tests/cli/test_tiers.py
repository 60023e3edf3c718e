import json
import unittest
from pathlib import Path

from support import SCALE, ProgramTest

MIXED = """#include <dotcompute/kernel.hpp>
struct Point { float x, y, z; };
DC_KERNEL void mixed(dc::Context ctx, dc::Span<const float> in, dc::Span<const int> picks, dc::Span<Point> out,
                     dc::Span<int> counts, int n) {
  const auto i = ctx.global_id.x;
  float sum = in[n];
  sum += in[i];
  sum *= in[picks[i]];
  while (sum > 1) sum /= 3;
  out[i] = {sum, 2 * sum, 3 * sum};
  dc::atomic_add(counts[i / 256], 1);
}
"""


class Tiers(ProgramTest):
    def test_explains_each_line(self):
        Path("mixed.cpp").write_text(MIXED)
        text = self.dotcompute("compile", "mixed.cpp", "--explain", "--target", "avx2").stdout.decode()
        found = [(int(line.split(":")[1]), line.split(": ", 1)[1]) for line in text.splitlines()]
        self.assertEqual(found[0], (3, "kernel 'mixed' runs 16 items at a time on avx2"))
        for note in [
            (6, "load from 'in': uniform"),
            (7, "load from 'in': consecutive"),
            (8, "load from 'picks': consecutive"),
            (8, "load from 'in': gather"),
            (9, "branch: divergent, under masks"),
            (10, "store to 'out': strided, as whole vectors and shuffles"),
            (11, "atomic operation on 'counts': combined into one"),
        ]:
            self.assertIn(note, found)
        self.assertEqual([line for line, _ in found], sorted(line for line, _ in found))

    def test_explain_goes_with_one_cpu_target_and_no_emit(self):
        Path("scale.cpp").write_text(SCALE)
        self.dotcompute("compile", "scale.cpp", "--explain", "--target", "sm_70", status=2, says=["one CPU --target"])
        self.dotcompute("compile", "scale.cpp", "--explain", "--emit", "asm", status=2, says=["--explain"])

    def test_repeated_runs_are_tuned_unless_tiers_are_off(self):
        Path("scale.cpp").write_text(SCALE)
        words = ["run", "scale.cpp", "--device", "cpu", "--grid", "999", "data=zeros:999", "--repeat", "3", "--json"]
        self.assertIn("grid 999", json.loads(self.dotcompute(*words).stdout)["variant"]["assumptions"])
        report = json.loads(self.dotcompute(*words, environment={"DOTCOMPUTE_TIERS": "off"}).stdout)
        self.assertNotIn("variant", report)
        self.dotcompute(*words, environment={"DOTCOMPUTE_TIERS": "soon"}, status=1, says=["off, background, immediate"])


if __name__ == "__main__":
    unittest.main()
