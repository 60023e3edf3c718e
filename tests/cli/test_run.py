import json
import unittest
from pathlib import Path

import numpy as np
from support import KERNELS, PARTICLE, SCALE, ProgramTest, bundle


class Run(ProgramTest):
    def test_previews_what_the_kernel_wrote(self):
        text = self.run_kernel("copy_float32", "from=0.1,-2", "to=zeros:3").stdout.decode()
        self.assertIn("to (3 x float) = [0.1, -2, 0]", text)
        self.assertNotIn("from", text)
        text = self.run_kernel("copy_int32", "from=" + ",".join(map(str, range(40))), "to=zeros:40").stdout.decode()
        self.assertIn("[0, 1, 2, 3, 4, 5, 6, 7, ..., 32, 33, 34, 35, 36, 37, 38, 39]", text)
        self.assertIn(b"[{x=1, y=2.5}]", self.run_kernel("copy_points", "from=1,2.5", "to=zeros:1").stdout)
        self.assertIn(b"[-1.5, inf]", self.run_kernel("copy_float16", "from=-1.5,inf", "to=zeros:2").stdout)

    def test_the_grid_and_the_group_have_three_axes(self):
        words = ["global=zeros:48", "local=zeros:48", "--save", "global=g.npy", "--save=local=l.npy"]
        self.run_kernel("positions", "--group", "2,3,1", *words, grid="4,6,2")
        z, y, x = np.indices((2, 6, 4)).reshape(3, -1)
        np.testing.assert_array_equal(np.load("g.npy"), 100 * z + 10 * y + x)
        np.testing.assert_array_equal(np.load("l.npy"), 10 * (y % 3) + x % 2)

    def test_shared_memory_is_sized_by_a_count(self):
        words = ["--group", "3", "data=1,2,3,4,5,6"]
        text = self.run_kernel("reverse", *words, "tile=shared:3", "--repeat", "2", grid=6).stdout
        self.assertIn(b"[3, 2, 1, 6, 5, 4]", text)
        self.assertNotIn(b"tile (", text)
        self.run_kernel("reverse", *words, "tile=zeros:3", grid=6, status=2, says="Shared<int> tile needs shared:COUNT")
        self.run_kernel(
            "reverse", *words, "tile=shared:3", "--save", "tile=t.npy", status=2, says="ends with its group"
        )
        self.run_kernel("reverse", *words, "tile=shared:3", grid=5, status=1, says="grow the grid to 6")
        self.run_kernel("reverse", *words, "tile=shared:9999999", grid=6, status=1, says="bytes of shared memory")

    def test_an_empty_grid_does_nothing(self):
        self.assertIn(b"[1, 2]", self.run_kernel("scale", "data=1,2", "factor=3", grid=0).stdout)

    def test_repeat_times_the_same_work_and_saves_one_run(self):
        # The kernel asserts on its second run unless its input is restored.
        words = ["data=1,5", "--repeat", "4", "--json", "--save", "data=d.npy", "--device", "cpu"]
        report = json.loads(self.run_kernel("count_down", *words, grid=2).stdout)
        self.assertEqual((report["kernel"], report["device"], report["grid"]), ("count_down", "cpu:0", [2, 1, 1]))
        self.assertIsInstance(report["median_ms"], float)
        self.assertEqual(np.load("d.npy").tolist(), [0, 4])
        self.assertNotIn("median_ms", json.loads(self.run_kernel("count_down", "data=1", "--json", grid=1).stdout))

    def test_source_takes_compile_options(self):
        Path("scale.cpp").write_text(SCALE)
        words = ["run", "scale.cpp", "--grid", "1", "--device", "cpu", "-DFACTOR=7", "data=2"]
        self.assertIn(b"[14]", self.dotcompute(*words).stdout)
        self.assertEqual(json.loads(self.dotcompute(*words, "--target", "scalar", "--json").stdout)["width"], 1)

    def test_the_kernel_must_be_clear(self):
        self.dotcompute("run", bundle(), "--grid", "1", status=2, says=["--kernel", "scale(Span<float> data, float"])
        self.run_kernel("scael", status=2, says=["scael", "scale"])
        Path("none.cpp").write_text("int f();\n")
        self.dotcompute("run", "none.cpp", "--grid", "1", status=1, says="DC_KERNEL")

    def test_an_absent_device_lists_those_that_exist(self):
        self.dotcompute("run", KERNELS, "--grid", "1", "--device", "cpu:9", status=1, says=["cpu:9", "cpu:0"])

    def test_a_failing_kernel_has_status_1(self):
        self.run_kernel("count_down", "data=1,0", grid=2, status=1, says=["count_down", "kernels.cpp:"])
        words = ["--device", "cpu", "data=0", f"index={2**50}"]
        self.run_kernel("poke", *words, grid=1, status=1, says="'poke' crashed")

    def test_wrong_words_name_their_cause(self):
        for words, message in [
            ("data=1", "no value is given for 'factor' of scale(Span<float> data, float factor)"),
            ("data=1 factor=2 facter=2", "no parameter 'facter' in scale("),
            ("data=1 factor=2 data=2", "'data' is given twice"),
            ("data=1 factor", "'factor' is not of the form PARAM=VALUE"),
            ("data= factor=2", "'data=' is not of the form"),
            ("data=1,,2 factor=2", "a number is missing"),
            ("data=1;2 factor=2", "'1;2' is not a number"),
            ("data=1 factor=2,5", "the decimal mark is '.'"),
            ("data=zeros:-1 factor=2", "'-1' is negative"),
            ("data=zeros:1e3 factor=2", "'1e3' is not a whole number"),
            ("data=shared:4 factor=2", "is for shared memory"),
            ("data=1 factor=2 --group 1,1,1,1", "at most three"),
            ("data=1 factor=2 --group 0", "--group 0"),
            ("data=1 factor=2 --repeat 0", "--repeat"),
            ("data=1 factor=2 --save factor=f.npy", "only a buffer"),
            ("data=1 factor=2 --save f.npy", "say which buffer"),
            ("data=1 factor=2 --save dat=f.npy", "no parameter 'dat'"),
        ]:
            with self.subTest(words):
                self.run_kernel("scale", *words.split(), status=2, says=message)
        for grid in ["-1", "2x2", "1.5", f"{2**63}", f"{2**40},{2**40}"]:
            with self.subTest(grid):
                self.run_kernel("scale", "data=1", "factor=2", grid=grid, status=2, says=f"--grid {grid}")

    def test_complex_numbers_and_bfloat16(self):
        Path("square.cpp").write_text("""
            #include <dotcompute/kernel.hpp>
            #include <complex>
            DC_KERNEL void square(dc::Context, dc::Span<std::complex<float>> z, dc::Span<__bf16> b) { z[0] *= z[0]; }
        """)
        words = ["z=1,2", "b=1.5,-3e38", "--save", "z=z.npy", "--save", "b=b.npy"]
        self.dotcompute("run", "square.cpp", "--grid", "1", *words)
        self.assert_same(np.load("z.npy"), np.complex64([-3 + 4j]))
        self.assertEqual(np.load("b.npy").view("u2").tolist(), [0x3FC0, 0xFF62])
        text = self.dotcompute("run", "square.cpp", "--grid", "1", "z=z.npy", "b=b.npy").stdout
        self.assertRegex(text, rb"(?s)\{real=-7, imag=-24\}.*\[1.5, -3.00")

    def test_too_many_zeros(self):
        self.run_kernel("scale", f"data=zeros:{2**62}", "factor=2", status=1, says=["'data'", "not enough memory"])


class Numbers(ProgramTest):
    def test_integers_reach_their_limits_and_no_further(self):
        for kind in ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]:
            with self.subTest(kind):
                low, high = np.iinfo(kind).min, np.iinfo(kind).max
                self.assert_same(self.copied(kind, f"{low}, +{high},0x1F,010", 4), np.array([low, high, 31, 10], kind))
                for number in [low - 1, high + 1]:
                    self.run_kernel(f"copy_{kind}", f"from={number}", "to=0", status=2, says=f"range for {kind}")

    def test_floats_round_as_numpy_does(self):
        for kind in ["float16", "float32", "float64"]:
            with self.subTest(kind):
                limits = np.finfo(kind)
                numbers = [0.1, -0.0, 2049, 2051, 2047.9, np.inf, -np.inf, np.nan]
                numbers += [limits.max, limits.tiny, limits.smallest_subnormal]
                numbers += list(np.random.default_rng(1).normal(size=200) * np.logspace(-4, 4, 200))
                found = self.copied(kind, ",".join(repr(float(number)) for number in numbers), len(numbers))
                self.assertEqual(found.tobytes(), np.array(numbers, kind).tobytes())

    def test_floats_that_would_be_lost_are_refused(self):
        for kind, number in [("float16", "65520"), ("float16", "1e-9"), ("float32", "1e39"), ("float64", "1e-400")]:
            with self.subTest(kind=kind, number=number):
                self.run_kernel(f"copy_{kind}", f"from={number}", "to=0", status=2, says=f"range for {kind}")

    def test_bools(self):
        self.assert_same(self.copied("bool", "true,0,1,False", 4), np.array([True, False, True, False]))
        self.run_kernel("copy_bool", "from=2", "to=0", status=2, says="not true, false")

    def test_a_struct_takes_a_number_for_each_field(self):
        np.save("to.npy", np.zeros(1, PARTICLE))
        self.run_kernel("store", "particle=-3,2.5,4,5,6,7,8", "to=to.npy", "--save", "to=to.npy", grid=1)
        self.assertEqual(np.load("to.npy")[0], np.array((-3, 2.5, (4, 5), [6, 7, 8]), PARTICLE))
        fields = "7 numbers (kind, mass, position.x, position.y, history[3])"
        self.run_kernel("store", "particle=1,2", "to=zeros:1", grid=1, status=2, says=fields)
        self.run_kernel("copy_unions", "from=1", "to=zeros:1", status=2, says="give its bytes in a .npy file")


if __name__ == "__main__":
    unittest.main()
