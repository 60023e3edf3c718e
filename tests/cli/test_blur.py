import os
import struct
import unittest
import zlib
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, ImageOps
from support import ProgramTest

NOISE = np.random.default_rng(1).integers(0, 256, (23, 37, 4), dtype=np.uint8)


def gaussian(values, sigma=2):
    radius = int(np.ceil(3 * sigma))
    weights = np.exp(-(np.arange(-radius, radius + 1) ** 2) / (2 * sigma**2))
    for axis in [0, 1]:
        values = np.apply_along_axis(
            lambda line: np.convolve(np.pad(line, radius, "edge"), weights / weights.sum(), "valid"), axis, values
        )
    return values


def expected(image, sigma=2):
    values = np.asarray(image, float)
    if not image.mode.endswith("A"):
        return gaussian(values, sigma)
    alpha = gaussian(values[..., -1:], sigma)
    return np.dstack([gaussian(values[..., :-1] * values[..., -1:], sigma) / np.maximum(alpha, 1e-30), alpha])


def png(width, height, bits, color_type, interlace, rows):
    """For what Pillow does not write."""
    header = struct.pack(">IIBBBBB", width, height, bits, color_type, 0, 0, interlace)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows)), b"IEND"]
    framed = [struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks]
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


class Blur(ProgramTest):
    picture = Image.fromarray(NOISE)

    def blurred(self, path, *words):
        self.program("blur", path, "out.png", *words)
        with Image.open("out.png") as image:
            return image.copy()

    def check(self, path, mode, tolerance=0.51):
        with Image.open(path) as image:
            reference = expected(ImageOps.exif_transpose(image).convert(mode))
        result = self.blurred(path)
        self.assertEqual(result.mode, mode)
        np.testing.assert_allclose(np.asarray(result), reference, rtol=0, atol=tolerance)

    def test_kinds_of_png(self):
        rgb = self.picture.convert("RGB")
        for name, image, options, mode in [
            ("colour", rgb, {}, "RGB"),
            ("alpha", self.picture, {}, "RGBA"),
            ("grey", rgb.convert("L"), {}, "L"),
            ("grey and alpha", self.picture.convert("LA"), {}, "LA"),
            ("one bit", rgb.convert("1"), {}, "L"),
            ("small palette", rgb.quantize(4), {"bits": 2}, "RGB"),
            ("transparent palette entry", rgb.quantize(4), {"transparency": 1}, "RGBA"),
            ("one pixel", rgb.crop((0, 0, 1, 1)), {}, "RGB"),
        ]:
            with self.subTest(name):
                image.save("in.png", **options)
                self.check("in.png", mode)

    def test_an_interlaced_png(self):
        passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]
        rows = [row for y, x, dy, dx in passes for row in NOISE[y::dy, x::dx]]
        Path("in.png").write_bytes(png(37, 23, 8, 6, 1, rows))
        self.check("in.png", "RGBA")

    def test_sixteen_bits_are_kept(self):
        samples = NOISE.view(">u2")[..., 0]
        Path("in.png").write_bytes(png(37, 23, 16, 0, 0, samples))
        np.testing.assert_allclose(np.asarray(self.blurred("in.png")), gaussian(samples.astype(float)), atol=0.55)

    def test_a_hidden_colour_does_not_spread(self):
        image = Image.new("RGBA", (20, 4), (0, 255, 0, 0))
        image.paste((255, 0, 0, 255), (0, 0, 10, 4))
        image.save("in.png")
        result = np.asarray(self.blurred("in.png")).reshape(-1, 4)
        self.assertEqual({tuple(pixel[:3]) for pixel in result if pixel[3] > 0}, {(255, 0, 0)})

    def test_kinds_of_jpeg(self):
        for stored, options, mode in [("RGB", {}, "RGB"), ("RGB", {"progressive": True}, "RGB"), ("L", {}, "L")]:
            with self.subTest(stored=stored, options=options):
                self.picture.convert(stored).save("misnamed.png", "JPEG", **options)
                self.check("misnamed.png", mode)

    def test_a_cmyk_jpeg(self):
        Image.new("CMYK", (16, 16), (255, 0, 51, 51)).save("in.jpg", quality=100)
        np.testing.assert_allclose(self.blurred("in.jpg").getpixel((8, 8)), (0, 204, 163), atol=1)

    def test_every_orientation(self):
        for path, orientation in [("in.png", 6)] + [("in.jpg", number) for number in range(1, 9)]:
            with self.subTest(path=path, orientation=orientation):
                exif = Image.Exif()
                exif[0x0112] = orientation
                self.picture.convert("RGB").save(path, exif=exif)
                self.check(path, "RGB")

    def test_the_colour_profile_is_kept(self):
        profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
        for path in ["in.jpg", "in.png"]:
            with self.subTest(path):
                self.picture.convert("RGB").save(path, icc_profile=profile)
                self.assertEqual(self.blurred(path).info["icc_profile"], profile)

    def test_sigma_and_device(self):
        self.picture.save("in.png")
        result = self.blurred("in.png", "--sigma", "20", "--device", "cpu")
        np.testing.assert_allclose(np.asarray(result), expected(self.picture, 20), rtol=0, atol=0.51)

    def test_a_failure_names_its_cause_and_leaves_the_output_alone(self):
        self.picture.save("good.png")
        self.picture.convert("RGB").save("good.jpg")
        self.picture.save("good.gif")
        good_png, good_jpeg = Path("good.png").read_bytes(), Path("good.jpg").read_bytes()
        Path("out.png").write_text("old")
        for contents, message in [
            (good_png[:-200], "PNG is truncated"),
            (good_png[:200] + b"????" + good_png[204:], "bad PNG"),
            (good_jpeg[:-200], "JPEG is truncated"),
            (good_jpeg[:-200] + b"\xff\xd9", "JPEG is damaged"),
            (Path("good.gif").read_bytes(), "neither a JPEG nor a PNG"),
            (png(900_000, 900_000, 8, 0, 0, []), "limit"),
            (b"", "empty"),
        ]:
            with self.subTest(message):
                Path("bad").write_bytes(contents)
                self.program("blur", "bad", "out.png", status=1, says=["'bad'", message])
        self.program("blur", "absent.png", "out.png", status=1, says="No such file")
        self.program("blur", "good.png", "out.png", "--device", "abacus", status=1, says="abacus")
        self.program("blur", "good.png", "absent/out.png", status=1, says="cannot write 'absent/out.png'")
        self.program("blur", "good.png", "out.png", "--sigma", "nan", status=2, says="--sigma")
        self.program("blur", "good.png", "good.jpg", status=2, says="must end in .png")
        self.assertEqual(Path("out.png").read_text(), "old")
        self.assertCountEqual(os.listdir(), ["good.png", "good.jpg", "good.gif", "bad", "out.png"])


if __name__ == "__main__":
    unittest.main()
