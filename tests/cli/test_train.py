"""Trains on the handwritten digits that scikit-learn ships (E. Alpaydin and C. Kaynak, UCI repository)."""

import gzip
import re
import struct
import unittest
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from support import ProgramTest

DIGITS = load_digits()


def idx(array, code=0x08, dtype="u1"):
    return struct.pack(f">xxBB{array.ndim}I", code, array.ndim, *array.shape) + array.astype(dtype).tobytes()


class Train(ProgramTest):
    def setUp(self):
        super().setUp()
        np.save("x.npy", DIGITS.data)
        np.save("y.npy", DIGITS.target)

    def train(self, *words):
        return self.program("train", *words).stdout.decode()

    def accuracy(self, output):
        return float(re.search(r"Held-out accuracy: ([\d.]+)%", output)[1])

    def refused(self, features, labels, says):
        np.save("bad_x.npy", features)
        np.save("bad_y.npy", labels)
        self.program("train", "bad_x.npy", "bad_y.npy", status=1, says=says)

    def test_learns_the_digits(self):
        for device, epochs in [("cpu", "20"), ("opencl", "8")]:
            output = self.train("x.npy", "y.npy", "--device", device, "--epochs", epochs)
            self.assertIn("1438 rows to train on and 359 held out, with 64 features and 10 classes", output)
            self.assertGreater(self.accuracy(output), 95)
            self.assertRegex(output, r"Inference: [1-9]\d* batches a second, of 64 rows each")

    def test_learns_from_one_row_at_a_time(self):
        self.assertGreater(self.accuracy(self.train("x.npy", "y.npy", "--batch", "1", "--epochs", "3")), 90)

    def test_learns_nothing_from_shuffled_labels(self):
        np.save("y.npy", np.random.default_rng(1).permutation(DIGITS.target))
        self.assertLess(self.accuracy(self.train("x.npy", "y.npy")), 20)

    def test_gives_the_same_for_every_way_to_save_the_data(self):
        def epochs(features, labels):
            return re.findall(r"Epoch.*", self.train(features, labels, "--epochs", "2", "--device", "cpu"))

        plain = epochs("x.npy", "y.npy")
        self.assertEqual(len(plain), 2)
        Path("images-idx3-ubyte").write_bytes(idx(DIGITS.images))
        Path("labels-idx1-ubyte.gz").write_bytes(gzip.compress(idx(DIGITS.target)))
        Path("floats.idx").write_bytes(idx(DIGITS.data, 0x0D, ">f4"))
        np.save("fortran.npy", np.asfortranarray(DIGITS.images.astype(">i2")))
        np.save("halves.npy", DIGITS.data.astype(np.float16))
        np.save("one_hot.npy", np.eye(10, dtype=bool)[DIGITS.target])
        np.save("column.npy", (DIGITS.target * 100.0 - 7)[:, None])
        for pair in [
            ("images-idx3-ubyte", "labels-idx1-ubyte.gz"),
            ("floats.idx", "one_hot.npy"),
            ("fortran.npy", "column.npy"),
            ("halves.npy", "y.npy"),
        ]:
            self.assertEqual(epochs(*pair), plain, pair)

    def test_holds_out_the_files_that_it_is_given(self):
        np.save("test_x.npy", DIGITS.data[:50])
        np.save("test_y.npy", np.where(np.arange(50) < 25, DIGITS.target[:50], 77))
        words = ["--test", "test_x.npy", "test_y.npy", "x.npy", "y.npy"]
        output = self.program("train", *words, says="25 held-out rows have a label").stdout.decode()
        self.assertIn("1797 rows to train on and 50 held out", output)
        self.assertEqual(self.accuracy(output), 50)
        self.program("train", "x.npy", "y.npy", "--test", "test_y.npy", "test_y.npy", status=1, says="has 1 features")

    def test_names_what_is_wrong_with_the_data(self):
        holed = DIGITS.data.copy()
        holed[5, 3] = np.nan
        self.refused(holed, DIGITS.target, "'bad_x.npy': row 5")
        self.refused(DIGITS.data, DIGITS.target[1:], "1797 rows, but 'bad_y.npy' has 1796 labels")
        self.refused(DIGITS.target, DIGITS.data, "the features come first")
        self.refused(DIGITS.data, DIGITS.target + 0.5, "not a whole number")
        self.refused(DIGITS.data, DIGITS.target.astype(str), "not real numbers")
        self.refused(DIGITS.data, DIGITS.target * 0, "only one label")
        self.refused(DIGITS.data, np.arange(1797), "1438 different labels")
        self.refused(DIGITS.data[:5], DIGITS.target[:5], "there are 5 rows")
        self.refused(DIGITS.data[:0], DIGITS.target[:0], "no rows")

    def test_names_what_is_wrong_with_a_file_or_an_option(self):
        Path("short").write_bytes(idx(DIGITS.images)[:-1])
        Path("short.gz").write_bytes(gzip.compress(idx(DIGITS.images))[:-20])
        Path("table.csv").write_text("1,2,3\n")
        np.savez("both.npz", DIGITS.data)
        for name, says in [
            ("short", "115008 bytes of data, but 115007 follow"),
            ("short.gz", "cut short"),
            ("table.csv", "neither a .npy nor an IDX file"),
            ("both.npz", "unzip it"),
            ("absent.npy", "No such file"),
            (".", "directory"),
        ]:
            self.program("train", name, "y.npy", status=1, says=[f"cannot read '{name}'", says])
        self.program("train", "x.npy", "y.npy", "--rate", "100", status=1, says="lower --rate")
        self.program("train", "x.npy", "y.npy", "--rate", "nan", status=2, says="--rate")
        self.program("train", "x.npy", "y.npy", "--device", "abacus", status=1, says="abacus")


if __name__ == "__main__":
    unittest.main()
