import json
import unittest
from pathlib import Path

from support import ProgramTest


class Devices(ProgramTest):
    def test_lists_the_cpu(self):
        self.assertRegex(self.dotcompute("devices").stdout.decode(), r"cpu:0 .* threads, .* GiB")

    def test_json_describes_devices_and_back_ends(self):
        report = json.loads(self.dotcompute("devices", "--json").stdout)
        (cpu,) = [device for device in report["devices"] if device["id"] == "cpu:0"]
        self.assertEqual(cpu["kind"], "cpu")
        self.assertGreater(cpu["compute_units"], 0)
        self.assertGreaterEqual(cpu["max_shared_bytes"], 48 * 1024)
        self.assertGreater(len(cpu["targets"]), 0)
        for backend in report["backends"]:
            self.assertEqual(backend["device_count"] == 0, backend["error"] is not None, backend)

    def test_a_broken_back_end_is_explained_and_hides_no_other(self):
        report = json.loads(self.dotcompute("devices", "--json").stdout)
        (cpu,) = [Path(backend["path"]) for backend in report["backends"] if backend["name"] == "cpu"]
        Path(cpu.name.replace("cpu", "broken")).write_text("not a library")
        environment = {"DOTCOMPUTE_PLUGIN_PATH": str(Path.cwd())}
        text = self.dotcompute("devices", environment=environment).stdout.decode()
        self.assertIn("cpu:0", text)
        self.assertRegex(text, r"(?s)without a device:.*\n  broken +\S")

    def test_opencl_on_a_cpu_has_its_own_memory_and_is_never_the_default(self):
        devices = json.loads(self.dotcompute("devices", "--json").stdout)["devices"]
        (pocl,) = [device for device in devices if device["driver"].startswith("Portable Computing Language")]
        self.assertEqual((pocl["backend"], pocl["kind"], pocl["targets"]), ("opencl", "cpu", ["opencl-pocl"]))
        self.assertFalse(pocl["shares_host_memory"])
        self.assertTrue(pocl["capabilities"]["doubles"])
        self.assertIn("OpenCL", pocl["properties"]["version"])
        ids = [device["id"] for device in devices]
        self.assertLess(ids.index("cpu:0"), ids.index(pocl["id"]))

    def test_opencl_without_a_driver_says_so(self):
        text = self.dotcompute("devices", environment={"OCL_ICD_VENDORS": str(Path.cwd())}).stdout.decode()
        self.assertRegex(text, r"(?s)cpu:0.*without a device:.*opencl +no OpenCL driver is installed")


class Usage(ProgramTest):
    def test_help_shows_flags_and_values(self):
        self.assertIn(b"compile", self.dotcompute("--help").stdout)
        self.assertIn(b"zeros:COUNT", self.dotcompute("run", "--help").stdout)
        self.assertIn(b"--fast-math", self.dotcompute("compile", "--help").stdout)
        self.assertRegex(self.dotcompute("--version").stdout, rb"^dotcompute \d+\.\d+")

    def test_wrong_usage_has_status_2(self):
        self.dotcompute(status=2, says="no command")
        self.dotcompute("launch", status=2, says=["'launch'", "devices, compile, run, profile, cache or selftest"])
        self.dotcompute("devices", "--jsn", status=2, says=["--jsn", "dotcompute devices --help"])
        self.dotcompute("compile", status=2, says="FILE is required")
        self.dotcompute("run", "k.cpp", status=2, says="--grid is required")

    def test_a_full_standard_output_is_a_failure(self):
        with open("/dev/full", "wb") as full:
            self.dotcompute("devices", stdout=full, status=1, says="standard output")


if __name__ == "__main__":
    unittest.main()
