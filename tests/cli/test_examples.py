import unittest

from support import ProgramTest


class Examples(ProgramTest):
    def test_vector_add(self):
        self.assertEqual(self.program("vector_add").stdout.split(), [b"11", b"22", b"33", b"44"])

    def test_the_demo_finds_its_results_correct(self):
        self.assertEqual(self.program("demo").stdout.count(b" correct "), 4)

    def test_the_demo_explains_an_absent_device(self):
        self.program("demo", "--device", "abacus", status=1, says=["abacus", "cpu:0"])


if __name__ == "__main__":
    unittest.main()
