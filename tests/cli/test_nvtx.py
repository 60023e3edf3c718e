"""NVTX ranges, as the tool that has started the process gets them."""

import unittest

from support import BIN, ProgramTest


class Nvtx(ProgramTest):
    def test_commands_are_pushed_and_scopes_are_started(self):
        tool = {"NVTX_INJECTION64_PATH": str(BIN.parent / "lib/libnvtx_recorder.so"), "DOTCOMPUTE_DEVICE": "cpu"}
        calls = self.program("profiled_program", "everything", environment=tool).stdout.decode().splitlines()
        self.assertEqual(calls[0], "domain DotCompute")
        self.assertEqual(calls.count("push increase"), 50)
        self.assertEqual(calls.count('push to_device a "buffer"'), 2)
        self.assertEqual(calls.count("pop"), sum(call.startswith("push ") for call in calls))
        started = dict(call.split(" ", 2)[1:] for call in calls if call.startswith("start "))
        ended = [started[call.split()[1]] for call in calls if call.startswith("end ")]
        self.assertEqual(ended, ["outer", "stage one", "stage two", "pipeline line", "crossing"])


if __name__ == "__main__":
    unittest.main()
