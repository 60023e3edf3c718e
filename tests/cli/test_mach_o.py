"""CPU code for macOS: what its loader would look at, and on x86-64 what the code computes."""

import ctypes
import functools
import hashlib
import mmap
import platform
import re
import struct
import subprocess
import unittest
from pathlib import Path

import numpy as np
from support import BIN, SCALE, SCRATCH, ProgramTest

SOURCE = """#include <dotcompute/kernel.hpp>
DC_KERNEL void wave(dc::Context ctx, dc::Span<float> x) {
  DC_SHARED float tile[64];
  const float own = dc::sin(x[ctx.global_id.x]);
  tile[ctx.local_id.x] = own;
  ctx.barrier();
  x[ctx.global_id.x] = own + 2 * tile[63 - ctx.local_id.x];
}
DC_KERNEL void clear(dc::Span<float> x) { x[0] = 0; }
"""
CPU_TYPES = {"macos-neon": 0x0100000C, "macos-sse2": 0x01000007, "macos-avx2": 0x01000007, "macos-avx512": 0x01000007}
MAGIC = struct.pack("<I", 0xFEEDFACF)
DYLIB = 6
SEGMENT, SIGNATURE, BUILD_VERSION = 0x19, 0x1D, 0x32


class Library:
    def __init__(self, rest):
        """`rest` starts with the library."""
        _, self.cpu_type, _, self.file_type, count = struct.unpack_from("<5I", rest)
        self.commands = []
        place = 32
        for _ in range(count):
            kind, size = struct.unpack_from("<2I", rest, place)
            self.commands.append((kind, rest[place + 8 : place + size]))
            place += size
        ((self.signed_size, signature_size),) = self.fields(SIGNATURE, "<2I")
        self.bytes = rest[: self.signed_size + signature_size]

    def fields(self, kind, layout):
        return [struct.unpack_from(layout, body) for each, body in self.commands if each == kind]

    def dump(self, flag):
        Path("library").write_bytes(self.bytes)
        return subprocess.check_output(["llvm-objdump-19", "--macho", flag, "library"], text=True)

    def exports(self):
        return {name: int(place, 16) for place, name in re.findall(r"0x(\w+) +(\S+)", self.dump("--exports-trie"))}

    def imports(self):
        """Where each pointer goes, its library, and its symbol."""
        rows = re.findall(r"0x(\w+) +0x\w+ +bind +0x0 +(\S+) +(\S+)", self.dump("--dyld-info"))
        return [(int(place, 16), library, symbol) for place, library, symbol in rows]


def libraries_in(bundle):
    return [Library(bundle[found.start() :]) for found in re.finditer(re.escape(MAGIC), bundle)]


@functools.cache
def libraries():
    """By target. One compiler links them all, and ELF in between."""
    folder = Path(SCRATCH.name)
    (folder / "wave.cpp").write_text(SOURCE)
    targets = [word for name in CPU_TYPES for word in ("--target", name, "--target", name.removeprefix("macos-"))]
    subprocess.run([BIN / "dotcompute", "compile", "wave.cpp", *targets], cwd=folder, check=True)
    return dict(zip(CPU_TYPES, libraries_in((folder / "wave.dcb").read_bytes()), strict=True))


class MachO(ProgramTest):
    def test_each_is_a_library_for_macos_12(self):
        for target, library in libraries().items():
            with self.subTest(target):
                self.assertEqual((library.cpu_type, library.file_type), (CPU_TYPES[target], DYLIB))
                self.assertEqual(library.fields(BUILD_VERSION, "<2I"), [(1, 12 << 16)])
                self.assertNotIn(b"dotcompute-link", library.bytes)

    def test_exports_the_kernels_and_says_where_each_import_is(self):
        for target, library in libraries().items():
            with self.subTest(target):
                first, second = sorted(library.exports(), key=lambda name: "wave" in name)
                self.assertRegex(f"{first} {second}", r"^_\S*clear\S* _\S*wave")
                imports = {symbol: source for _, source, symbol in library.imports()}
                (sine,) = [symbol for symbol in imports if symbol.startswith("_Sleef_")]
                self.assertEqual(imports.pop(sine), "libsleef")
                self.assertEqual(imports, {"_free": "libSystem", "_malloc": "libSystem"})
                needed = re.findall(r"^\t(\S+)", library.dump("--dylibs-used"), re.MULTILINE)
                self.assertEqual(needed[1:], ["/usr/lib/libSystem.B.dylib", "@rpath/libsleef.3.dylib"])
                homebrew = "/opt/homebrew/lib" if target == "macos-neon" else "/usr/local/lib"
                self.assertIn(homebrew, library.dump("--rpaths").split())

    def test_the_ad_hoc_signature_covers_every_page(self):
        for target, library in libraries().items():
            with self.subTest(target):
                signature = library.bytes[library.signed_size :]
                magic, _, count, _, place = struct.unpack_from(">5I", signature)
                self.assertEqual((magic, count), (0xFADE0CC0, 1))
                directory = signature[place:]
                magic, _, _, flags, hashes, _, _, pages, limit, _, _, _, bits = struct.unpack_from(">9I4B", directory)
                self.assertEqual((magic, flags & 2, limit), (0xFADE0C02, 2, library.signed_size))
                signed = library.bytes[:limit]
                digests = [hashlib.sha256(signed[at : at + (1 << bits)]).digest() for at in range(0, limit, 1 << bits)]
                self.assertEqual(directory[hashes : hashes + 32 * pages], b"".join(digests))

    @unittest.skipUnless(platform.machine() == "x86_64", "both systems have one calling convention only on x86-64")
    def test_the_code_runs_once_it_is_mapped_and_bound(self):
        library = libraries()["macos-sse2"]
        memory = mmap.mmap(-1, 1 << 20, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
        for address, _, offset, size in library.fields(SEGMENT, "<16x4Q"):
            memory[address : address + size] = library.bytes[offset : offset + size]
        sources = {"libsleef": ctypes.CDLL("libsleef.so.3"), "libSystem": ctypes.CDLL(None)}
        for place, source, symbol in library.imports():
            struct.pack_into("<Q", memory, place, ctypes.cast(sources[source][symbol[1:]], ctypes.c_void_p).value)
        (entry,) = [place for name, place in library.exports().items() if "wave" in name]

        x = np.linspace(-3, 3, 64, dtype=np.float32)
        expected = np.sin(x) + 2 * np.sin(x)[::-1]
        bindings = np.array([x.ctypes.data], dtype=np.uint64)
        zeros = np.zeros(64, dtype=np.uint64)
        # A dc_cpu_launch and a dc_cpu_box, for one group.
        launch = struct.pack("<9q5Q", 64, 1, 1, 64, 1, 1, 1, 1, 1, bindings.ctypes.data, zeros.ctypes.data, 0, 0, 0)
        box = struct.pack("<6q", 0, 0, 0, 64, 1, 1)
        start = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_char_p)(start + entry)(launch, box)
        np.testing.assert_allclose(x, expected, atol=1e-6)

    def test_code_without_maths_needs_no_sleef(self):
        Path("scale.cpp").write_text(SCALE)
        self.dotcompute("compile", "scale.cpp", "--target", "macos-neon-scalar")
        (library,) = libraries_in(Path("scale.dcb").read_bytes())
        self.assertNotIn(b"sleef", library.bytes)

    def test_linux_never_takes_it_but_builds_its_own(self):
        Path("scale.cpp").write_text(SCALE)
        self.dotcompute("compile", "scale.cpp", *(f"--target={name}" for name in CPU_TYPES))
        words = ["run", "scale.dcb", "--device", "cpu", "--grid", "2", "data=1,21"]
        self.dotcompute(
            *words, environment={"DOTCOMPUTE_COMPILER": "/absent"}, status=1, says="cannot start the compiler"
        )
        self.assertIn(b"42", self.dotcompute(*words).stdout)

    def test_a_cross_build_parses_for_the_other_system_and_embeds_only_its_code(self):
        Path("k.cpp").write_text("#if !__APPLE__ || !__aarch64__\n#error\n#endif\n" + SOURCE)
        words = ["dotcompute-compiler", "generate", "k.cpp", "--header=k.hpp", "--source=k.dc.cpp"]
        self.program(*words, "--triple=aarch64-apple-macosx")
        source = Path("k.dc.cpp").read_text().replace('"\n    "', "")
        self.assertEqual(source.count(r"\317\372\355\376"), 1)
        self.assertNotIn(r"\177ELF", source)
        self.program(*words, "--triple=x86_64-pc-windows-msvc", status=1, says="not Linux or macOS")


if __name__ == "__main__":
    unittest.main()
