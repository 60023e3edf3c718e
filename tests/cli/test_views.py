import json
import unittest

import numpy as np
from support import ProgramTest


class Views(ProgramTest):
    def transposed(self, kind, array, **options):
        np.save("from.npy", array)
        words = ["from=from.npy", "to=zeros:5,3", "--save", "to=to.npy"]
        self.run_kernel(f"transpose_{kind}", *words, grid="8,8", **options)

    def test_a_file_gives_its_shape_in_either_order(self):
        array = np.arange(15, dtype="f4").reshape(3, 5)
        for order in "CF":
            self.transposed("floats", np.asarray(array, order=order))
            self.assert_same(np.load("to.npy"), array.T)

    def test_a_struct_may_take_up_the_last_axis(self):
        array = np.arange(45, dtype="u1").reshape(3, 5, 3)
        self.transposed("pixels", array)
        found = np.load("to.npy")
        self.assert_same(np.stack([found[name] for name in "xyz"], axis=2), array.transpose(1, 0, 2))

    def test_three_axes_with_a_name_and_a_group_from_the_source(self):
        words = ["to=zeros:2,3,4", "--save", "to=to.npy", "--json"]
        report = json.loads(self.run_kernel("number, in 3D", *words, grid="5,5,5").stdout)
        self.assertEqual((report["kernel"], report["group"]), ("number, in 3D", [2, 2, 1]))
        z, y, x = np.indices((2, 3, 4), dtype="i4")
        self.assert_same(np.load("to.npy"), 100 * z + 10 * y + x)
        text = self.run_kernel("number, in 3D", "to=zeros:1,2,1", grid="1,2").stdout
        self.assertIn(b"to (1 x 2 x 1 x int) = [0, 10]", text)

    def test_refuses_another_number_of_axes(self):
        for shape in [(15,), (3, 5, 1), ()]:
            self.transposed("floats", np.zeros(shape, "f4"), status=1, says="Span2D<const float> from needs 2 axes")
        self.transposed("pixels", np.zeros((3, 15), "u1"), status=1, says="3 bytes in the dtype and any further axes")
        for value in ["zeros:24", "1,2,3"]:
            self.run_kernel("number, in 3D", f"to={value}", status=2, says="zeros:DEPTH,HEIGHT,WIDTH")


if __name__ == "__main__":
    unittest.main()
