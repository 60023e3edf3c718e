import os
import pty
import subprocess
import unittest
from pathlib import Path

import numpy as np
from PIL import Image
from support import BIN, ProgramTest
from test_blur import NOISE, gaussian


def expected(image, sigma=1, sharpen=2, contrast=1.2, largest=255):
    values = np.atleast_3d(np.asarray(image, float))
    has_alpha = values.shape[2] % 2 == 0
    if has_alpha:
        values[..., :-1] *= values[..., -1:]
    values = gaussian(values, sigma)
    wide = np.pad(values, [(1, 1), (1, 1), (0, 0)], "edge")
    mean = (wide[:-2, 1:-1] + wide[2:, 1:-1] + wide[1:-1, :-2] + wide[1:-1, 2:]) / 4
    values = np.maximum(values + sharpen * (values - mean), 0)
    if has_alpha:
        values[..., :-1] /= np.maximum(values[..., -1:], 1e-30)
    values = np.minimum(np.rint(values), largest)
    colours = values[..., :-1] if has_alpha else values
    colours[...] = np.clip((colours - largest / 2) * contrast + largest / 2, 0, largest)
    return values


class ImagePipeline(ProgramTest):
    def run_it(self, *words, **options):
        return self.program("image_pipeline", *words, **options)

    def assert_made_from(self, result, source, **settings):
        found = np.atleast_3d(np.asarray(Image.open(result), float))
        difference = np.abs(found - expected(Image.open(source), **settings))
        self.assertLess(difference.max(), 2)  # A value near a half may be rounded either way before the contrast.
        self.assertLess(difference.mean(), 0.3)

    def folder(self, *names):
        os.mkdir("in")
        for place, name in enumerate(names):
            Image.fromarray(NOISE[place:, :, :3]).save(Path("in") / name)

    def test_gives_what_numpy_does_on_each_device(self):
        Image.fromarray(NOISE[..., :3]).save("in.jpg")
        for device in ["cpu", "opencl"]:
            self.run_it("in.jpg", "out.png", "--device", device, says=["1/1", f"Wrote 1 of 1 on {device}"])
            self.assert_made_from("out.png", "in.jpg")

    def test_keeps_grey_transparency_and_16_bits(self):
        for mode in ["L", "LA", "RGBA"]:
            Image.fromarray(NOISE).convert(mode).save("in.png")
            self.run_it("in.png", "out.png", "--sigma", "0.7", "--sharpen", "1", "--contrast", "0.8")
            self.assertEqual(Image.open("out.png").mode, mode)
            self.assert_made_from("out.png", "in.png", sigma=0.7, sharpen=1, contrast=0.8)
        Image.fromarray(NOISE[..., 0].astype(np.uint16) * 257).save("in.png")
        self.run_it("in.png", "out.png")
        self.assert_made_from("out.png", "in.png", largest=65535)

    def test_goes_on_past_bad_files(self):
        self.folder("a.JPG", "c.png", "e f.jpeg", "g.png")
        Path("in/b.jpg").write_bytes(Path("in/a.JPG").read_bytes()[:200])
        Path("in/d\x1b.png").write_text("no picture")
        Path("in/notes.txt").write_text("notes")
        Path("in/._a.JPG").write_text("a Mac's")
        os.makedirs("out/g.png")
        says = ["cannot read 'in/b.jpg'", "'in/d?.png'", "'in/g.png': cannot write", "over 'notes.txt'", "Wrote 3 of 6"]
        self.run_it("in", "out", status=1, says=says)
        self.assertEqual(sorted(os.listdir("out")), ["a.png", "c.png", "e f.png", "g.png"])
        for name in ["a.JPG", "c.png", "e f.jpeg"]:
            self.assert_made_from((Path("out") / name).with_suffix(".png"), Path("in") / name)

    def test_loses_no_picture_to_another_of_its_name(self):
        self.folder("a.jpg", "a.png", "a.jpg.png")
        self.run_it("in", "new/out")
        self.assertEqual({Image.open(path).height for path in Path("new/out").iterdir()}, {21, 22, 23})
        before = Path("in/a.jpg.png").read_bytes()
        self.run_it("in", "in/.", status=2, says="OUT is the folder IN")
        self.run_it("in/a.png", "in/a.png", status=2, says="would replace the input")
        self.assertEqual(Path("in/a.jpg.png").read_bytes(), before)

    def test_draws_its_bar_in_place_on_a_terminal(self):
        self.folder("a.png", "b.png")
        ours, theirs = pty.openpty()
        subprocess.run([BIN / "image_pipeline", "in", "out"], stderr=theirs, timeout=300, check=True)
        os.close(theirs)
        self.assertIn(b" 0/2\r[" + b"#" * 15 + b"-" * 15 + b"] 1/2\r[" + b"#" * 30 + b"] 2/2", os.read(ours, 4096))
        os.close(ours)

    def test_reports_its_stages_and_fusions(self):
        self.folder("a.png")
        report = self.run_it("in/a.png", "out/", "--report").stdout.decode()
        self.assertRegex(report, r"encode +[\d.]+ ms")
        self.assertRegex(report, r"(?m)^fused: 'unpremultiply' .*'contrast'")
        self.assertTrue(Path("out/a.png").exists())

    def test_refuses_wrong_use(self):
        self.folder("a.png")
        os.mkdir("empty")
        self.run_it("absent.png", "out.png", status=1, says="No such file")
        self.run_it("empty", "out", status=1, says="holds no .jpg")
        self.run_it("in", "out.png", status=2, says="OUT must be one too")
        self.run_it("in/a.png", "out.jpg", status=2, says="must end in .png")
        self.run_it("in/a.png", "out.png", "--contrast", "nan", status=2, says="--contrast")
        self.run_it("in", "out", "--device", "abacus", status=1, says="abacus")
        self.assertEqual(sorted(os.listdir()), ["empty", "in"])


if __name__ == "__main__":
    unittest.main()
