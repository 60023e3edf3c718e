"""Runs programs under mpirun: test_mpi.py MPIRUN BIN_FOLDER [TEST...]"""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

MPIRUN, BIN = sys.argv[1], Path(sys.argv[2])
CACHE = tempfile.TemporaryDirectory()
ENVIRONMENT = {
    **os.environ,
    "DOTCOMPUTE_TEST_CACHE": CACHE.name,
    "DOTCOMPUTE_CACHE_DIR": CACHE.name,
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    # All ranks are on this machine, and there may be more of them than cores.
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
}


def job(ranks, program, *words, through=()):
    command = [*through, MPIRUN, "-n", str(ranks), BIN / program, *words]
    return subprocess.run(
        command, env=ENVIRONMENT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=500
    )


class Jobs(unittest.TestCase):
    def test_the_suite_on_one_two_and_four_ranks(self):
        for ranks in [1, 2, 4]:
            with self.subTest(ranks):
                result = job(ranks, "mpi_test", "--gtest_brief=1")
                self.assertEqual(result.returncode, 0, result.stdout)
                self.assertEqual(result.stdout.count("[  PASSED  ]"), ranks, result.stdout)

    def test_a_failure_on_one_rank_ends_the_job_with_its_message(self):
        for mishap, message in {
            "throw": r"rank 3 of 4 on \S+ has failed: the input says 100%s %n\n",
            "abort": r"rank 3 of 4 on \S+ has failed: no licence\n",
            "trap": r"rank 3 of 4 on \S+ has failed: .*values\[0\] == 7.*'insist'",
            "return": r"rank 0 is at an exchange of the halos .*, but rank 3 is at the end of the program",
        }.items():
            with self.subTest(mishap):
                result = job(4, "mpi_test", mishap)
                self.assertEqual(result.returncode, 1, result.stdout)
                self.assertRegex(result.stdout, message)

    def test_the_example_prints_the_same_on_any_number_of_ranks(self):
        results = [job(ranks, "cluster") for ranks in [1, 3]]
        self.assertEqual([result.returncode for result in results], [0, 0], results)
        self.assertRegex(results[0].stdout, r"hottest")
        self.assertEqual(results[0].stdout, results[1].stdout)


def can_make_machines():
    probe = "mount -t tmpfs run /run && ip netns add second && ip link add name wire type veth"
    return (
        subprocess.run(f"unshare --net --uts --mount sh -c '{probe}'", shell=True, capture_output=True).returncode == 0
    )


@unittest.skipUnless(can_make_machines(), "network namespaces need root and iproute2")
class TwoMachines(unittest.TestCase):
    through = (Path(__file__).with_name("two_machines.sh"),)

    def test_the_suite(self):
        result = job(4, "mpi_test", "--gtest_brief=1", "--gtest_filter=Ranks.*:*/cpu", through=self.through)
        self.assertEqual(result.returncode, 0, result.stdout)
        self.assertEqual(result.stdout.count("[  PASSED  ]"), 4, result.stdout)

    def test_a_failure_names_its_machine(self):
        result = job(4, "mpi_test", "abort", through=self.through)
        self.assertEqual(result.returncode, 1, result.stdout)
        self.assertIn("rank 3 of 4 on second has failed: no licence", result.stdout)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1] + sys.argv[3:])
