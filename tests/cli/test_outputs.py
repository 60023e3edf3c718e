import io
import os
import resource
import unittest
from pathlib import Path

import numpy as np
from support import SCALE, ProgramTest


class Save(ProgramTest):
    def setUp(self):
        super().setUp()
        Path("old.npy").write_text("old")

    def save(self, *paths, count=2, **options):
        words = [word for path in paths for word in ["--save", f"data={path}"]]
        return self.run_kernel("scale", "data=" + ",".join(["1"] * count), "factor=3", *words, **options)

    def assert_untouched(self):
        self.assertEqual((os.listdir(), Path("old.npy").read_text()), (["old.npy"], "old"))

    def test_replaces_a_file_and_keeps_its_permissions(self):
        os.chmod("old.npy", 0o640)
        self.save("old.npy", "new=1.npy", umask=0o022)
        self.assertCountEqual(os.listdir(), ["old.npy", "new=1.npy"])
        for path, mode in [("old.npy", 0o640), ("new=1.npy", 0o644)]:
            self.assertEqual((np.load(path).tolist(), os.stat(path).st_mode & 0o777), ([3, 3], mode))

    def test_writes_through_links(self):
        os.mkdir("links")
        os.symlink("../old.npy", "links/existing")
        os.symlink("../new.npy", "links/dangling")
        self.save("links/existing", "links/dangling")
        self.assertTrue(all(path.is_symlink() for path in Path("links").iterdir()))
        self.assertEqual([np.load(path).tolist() for path in ["old.npy", "new.npy"]], [[3, 3], [3, 3]])

    def test_the_standard_output_gets_the_array_alone(self):
        for name in ["-", "/dev/stdout"]:
            with self.subTest(name):
                output = self.save(name).stdout
                self.assertEqual((np.load(io.BytesIO(output)).tolist(), len(output)), ([3, 3], 128 + 8))
        with open("old.npy", "ab") as appended:
            self.save("/dev/stdout", stdout=appended)
        self.assertEqual(Path("old.npy").read_bytes(), b"old" + output)

    def test_a_named_pipe_stays_one(self):
        os.mkfifo("pipe")
        reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
        self.addCleanup(os.close, reader)
        self.save("pipe")
        self.assertEqual(np.load(io.BytesIO(os.read(reader, 4096))).tolist(), [3, 3])

    def test_a_failed_kernel_changes_nothing(self):
        words = ["--save", "data=old.npy", "--save", "data=new.npy"]
        self.run_kernel("count_down", "data=1,0", *words, grid=2, status=1)
        self.run_kernel("poke", "--device", "cpu", "data=0", f"index={2**50}", *words, grid=1, status=1)
        self.assert_untouched()

    def test_a_kernel_that_spoils_the_heap_is_blamed_and_changes_nothing(self):
        words = ["--device", "cpu", "data=0", "index=-2", "--save", "data=old.npy"]
        says = ["just before a buffer was overwritten", "kernel 'poke' crashed", "index out of bounds"]
        self.run_kernel("poke", *words, grid=2, status=1, says=says)
        self.assert_untouched()

    def test_one_bad_destination_spares_the_others(self):
        for path, reason in [("absent/a.npy", "No such file"), (".", "Is a directory"), ("old.npy/a", "Not a dir")]:
            with self.subTest(path):
                self.save("old.npy", path, status=1, says=[f"cannot write '{path}'", reason])
                self.assert_untouched()
        with open("/dev/full", "wb") as full:
            self.save("old.npy", "-", stdout=full, status=1, says="No space")
        self.assert_untouched()

    def test_a_write_that_fails_half_way_changes_nothing(self):
        def limit_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (2**22, 2**22))

        words = [f"data=zeros:{2**21}", "factor=1", "--save", "data=old.npy"]
        self.run_kernel("scale", *words, preexec_fn=limit_files, status=1, says="File too large")
        self.assert_untouched()

    def test_refuses_destinations_that_clash(self):
        self.save("old.npy", "./old.npy", status=2, says="another --save")
        self.run_kernel("scale", "data=1", "factor=1", "--json", "--save", "data=-", status=2, says="--json")
        self.assert_untouched()
        Path("k.cpp").write_text(SCALE)
        self.dotcompute("run", "k.cpp", "--grid", "1", "data=1", "--save", "data=k.cpp", status=2, says="own file")


if __name__ == "__main__":
    unittest.main()
