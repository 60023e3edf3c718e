"""dotcompute profile, on a program that makes no profiler."""

import json
import os
import signal
import subprocess
import unittest
from pathlib import Path

from chrome_trace import Trace
from support import BIN, ProgramTest, wait_until

PROGRAM = BIN / "profiled_program"


def launches(profile, kernel="increase"):
    return sum(each["count"] for each in profile["kernels"] if each["name"] == kernel)


class Profile(ProgramTest):
    def profile(self, *words, flags=(), device="cpu", **options):
        return self.dotcompute("profile", *flags, "--", *words, environment={"DOTCOMPUTE_DEVICE": device}, **options)

    def profiles(self, *words, flags=(), **options):
        return json.loads(self.profile(*words, flags=["--json", *flags], **options).stdout)["profiles"]

    def test_the_program_keeps_its_arguments_and_its_output(self):
        words = ["--json", "[a,b]", "--", "", "two words", "$(true)"]
        result = self.profile(PROGRAM, "launch", *words, says="Profile 'profiled_program'")
        self.assertEqual(result.stdout.decode().split("\n")[:-1], words)
        self.assertRegex(result.stderr.decode(), r"\nincrease +cpu:0 +10 ")
        self.assertNotIn(b"Advice", result.stderr)

    def test_json_has_the_standard_output_to_itself(self):
        result = self.profile(PROGRAM, "launch", "hello", flags=["--json"], says="hello")
        report = json.loads(result.stdout)
        self.assertEqual((report["exit_status"], launches(report["profiles"][0])), (0, 10))

    def test_advice_is_printed(self):
        self.profile(PROGRAM, "tiny", says=["Advice", "'nothing' on cpu:0 has 2000 launches"])

    def test_the_trace_has_a_track_for_each_queue(self):
        devices = {each["backend"] for each in json.loads(self.dotcompute("devices", "--json").stdout)["devices"]}
        for device in sorted(devices):
            with self.subTest(device):
                [profile] = self.profiles(PROGRAM, "everything", flags=["--trace", "t.json"], device=device)
                trace = Trace(Path("t.json").read_bytes())
                self.assertEqual(trace.processes, ["profiled_program"])
                queues = [slices for (_, name), slices in trace.tracks.items() if name.startswith(f"{device}:")]
                own = [[each for each in slices if each.name == "increase"] for slices in queues]
                self.assertEqual(sorted(len(each) for each in own if each), [20, 30])
                [kernel] = [each for each in profile["kernels"] if each["name"] == "increase"]
                total = sum(each.end - each.start for slices in own for each in slices)
                self.assertAlmostEqual(float(total) / 1000, kernel["device_time"]["total_ms"], places=5)
                self.assertGreaterEqual(len(trace.arrows), 50)
                self.assertEqual(
                    {each.name for each in trace.apart}, {"crossing", "pipeline line", "stage one", "stage two"}
                )
                self.assertIn('to_device a "buffer"\n', [each.name for slices in queues for each in slices])
                self.assertEqual(trace.counters[f"ring kernel echo on {device}:0"][-1]["processed"], 1)

    def test_a_full_timeline_says_so_and_the_tables_have_all(self):
        result = self.profile(PROGRAM, "tiny", flags=["--trace", "t.json", "--trace-capacity", "50"], says="first 50")
        self.assertRegex(result.stderr.decode(), r"\nnothing +cpu:0 +2000 ")
        tracks = Trace(Path("t.json").read_bytes()).tracks
        slices = {name: len(each) for (_, name), each in tracks.items()}
        self.assertEqual(slices, {"thread 1": 50, "cpu:0 queue 1": 49})  # The first is the loading of the code.

    def test_every_process_has_its_own_profile_on_one_timeline(self):
        script = ["sh", "-c", '"$0" fork launch && "$0" launch launch', PROGRAM]
        profiles = self.profiles(*script, flags=["--trace", "t.json"])
        self.assertEqual(list(map(launches, profiles)), [10, 4, 20])
        self.assertEqual(len({each["process"] for each in profiles}), 3)
        tracks = Trace(Path("t.json").read_bytes()).tracks
        times = sorted((each[0].start, each[-1].end) for (_, name), each in tracks.items() if name.startswith("thread"))
        self.assertEqual(len(times), 3)
        self.assertEqual(sum(times, ()), tuple(sorted(sum(times, ()))))

    def test_a_program_that_fails_or_keeps_a_global_queue_has_its_profile(self):
        [profile] = self.profiles(PROGRAM, "global", "exit", status=1, says="exited with status 3")
        self.assertEqual((profile["kernels"][0]["device_time"]["count"], profile["is_complete"]), (10, True))

    def test_so_has_one_that_is_ended_by_a_signal(self):
        os.mkdir("scratch")
        words = [BIN / "dotcompute", "profile", "--trace", "t.json", "--", PROGRAM, "launch", "waiting"]
        environment = {**os.environ, "TMPDIR": "scratch"}
        with subprocess.Popen(words, env=environment, stdin=-1, stdout=-1, stderr=-1, text=True) as command:
            self.assertEqual(command.stdout.readline(), "waiting\n")
            wait_until(
                lambda: any(each.read_text().count('"cat":"launch"') == 20 for each in Path().glob("*/*/*.trace"))
            )
            command.send_signal(signal.SIGTERM)
            errors = command.stderr.read()
        self.assertEqual(command.returncode, 1)
        self.assertRegex(errors, r"(?s)\nincrease +\S+ +10 .*last moments are missing.*ended by signal 15")
        self.assertGreaterEqual(len(Trace(Path("t.json").read_bytes()).arrows), 10)
        self.assertEqual(os.listdir("scratch"), [])

    def test_one_that_vanishes_at_once_is_not_said_to_have_done_nothing(self):
        words = [BIN / "dotcompute", "profile", "--", PROGRAM, "launch", "vanish"]
        errors = subprocess.run(words, capture_output=True, text=True, check=False).stderr
        self.assertRegex(errors, "last moments are missing|lived long enough")

    def test_what_cannot_work_is_refused_and_no_file_is_lost(self):
        Path("t.json").write_text("kept")
        trace = ["--trace", "t.json"]
        self.profile("true", flags=trace, status=1, says="there is no profile")
        self.profile("./absent", flags=trace, status=1, says="cannot run './absent': No such file")
        self.profile(PROGRAM, "t.json", flags=trace, status=2, says="which the program uses")
        self.profile(PROGRAM, flags=[*trace, "-o", "./t.json"], status=2, says="the same place")
        self.assertEqual(self.profile(PROGRAM, "ran", flags=["--trace", "no/t.json"], status=1).stdout, b"")
        self.assertEqual(Path("t.json").read_text(), "kept")
        for words in [[], ["--"], [PROGRAM]]:
            self.dotcompute("profile", *words, status=2, says="after '--'")


if __name__ == "__main__":
    unittest.main()
