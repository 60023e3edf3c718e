"""Builds consumer/ from what users get: the Debian packages, the tarball, and a git repository."""

import re
import shlex
import shutil
from pathlib import Path

from support import BUILD, CMAKE, CXX, ROOT, ConsumerTest, main

CLANG = "clang++-19"


class Archives(ConsumerTest):
    def pack(self, generator):
        self.command(
            Path(CMAKE).with_name("cpack"), "--config", f"{BUILD}/CPackConfig.cmake", "-G", generator, "-B", self.folder
        )

    def test_the_debian_packages(self):
        self.pack("DEB")
        (runtime,) = self.folder.glob("dotcompute-runtime_*.deb")
        (compiler,) = self.folder.glob("dotcompute-compiler_*.deb")
        needs = {each: self.command("dpkg-deb", "--field", each, "Depends") for each in [runtime, compiler]}
        self.assertRegex(needs[runtime], "libsleef3.*libtbb12")
        self.assertNotRegex(needs[runtime], "llvm|clang|mpi")
        self.assertRegex(needs[compiler], r"dotcompute-runtime \(= .*libclang-cpp19")
        linking = self.command("dpkg-deb", "--info", runtime, "shlibs")
        self.assertRegex(linking, r"^libdotcompute 1\.0 dotcompute-runtime \(>= 1\.0\.\d+\), .* \(<< 1\.1\)\n$")

        root = self.folder / "root"
        for package in [runtime, compiler]:
            self.command("dpkg-deb", "--extract", package, root)
        self.configure("Ninja", root / "usr")
        self.build()

        shutil.rmtree(root)
        self.command("dpkg-deb", "--extract", runtime, root)
        self.assertEqual([each.name for each in root.glob("usr/bin/*")], ["dotcompute"])
        self.assertFalse([*root.rglob("*.hpp"), *root.rglob("*.h")])
        self.assertEqual(self.result(), "15 25 35")
        report = self.command(root / "usr/bin/dotcompute", "selftest", "--device", "cpu")
        self.assertRegex(report, r"(?s)transfers +pass.*skip: dotcompute-compiler is not installed")
        self.assertRegex(report, "scans and sorts +pass")

    def test_the_tarball_with_clang_and_with_pkg_config(self):
        self.pack("TGZ")
        (tarball,) = self.folder.glob("dotcompute-*.tar.gz")
        self.command("tar", "-xf", tarball, "-C", self.folder)
        prefix = self.folder / tarball.name.removesuffix(".tar.gz")
        self.configure("Ninja", prefix, CLANG)
        self.build()
        self.assertEqual(self.result(), "15 25 35")

        def ask(*flags):
            return self.command("pkg-config", *flags, "dotcompute", PKG_CONFIG_PATH=prefix / "lib/pkgconfig")

        (generator,) = shlex.split(ask("--variable=compiler"))
        made = self.source / "kernels.dc"
        flags = [f"--header={made}.hpp", f"--source={made}.cpp", "--namespace=mine"]
        self.command(generator, "generate", self.source / "kernels.cpp", *flags)
        program = self.folder / "by hand"
        sources = [self.source / "main.cpp", f"{made}.cpp"]
        self.command(CXX, "-std=c++20", *sources, *shlex.split(ask("--cflags", "--libs")), "-o", program)
        self.assertEqual(self.command(program, LD_LIBRARY_PATH=prefix / "lib"), "15 25 35\n")


class Exports(ConsumerTest):
    def symbols(self, library):
        lines = self.command("nm", "--dynamic", "--defined-only", "--demangle", library).splitlines()
        return [re.sub(r"^\w+ \w ((typeinfo( name)?|vtable) for )?", "", line) for line in lines]

    def test_the_library_exports_only_what_its_headers_declare(self):
        library = Path(BUILD, "lib/libdotcompute.so")
        self.assertRegex(self.command("readelf", "--dynamic", library), r"soname: \[libdotcompute\.so\.\d+\.\d+\]")
        headers = "".join(header.read_text() for header in (ROOT / "include").rglob("*.hpp"))
        marked = set(re.findall(r"(?:class|struct) DC_API (\w+)", headers))
        marked |= set(re.findall(r"DC_API [^;({]*?(\w+|operator<<)\(", headers))
        symbols = self.symbols(library)
        self.assertIn("dc::Queue::wait() const", symbols)
        for symbol in symbols:
            parts = re.sub(r"\[abi:\w+\]", "", symbol.split("(")[0]).split("::")
            self.assertEqual(parts[0], "dc", symbol)
            self.assertTrue(marked.intersection(parts[-2:]), symbol)

    def test_a_plugin_exports_one_function(self):
        plugins = list(Path(BUILD, "lib/dotcompute/plugins").iterdir())
        self.assertGreater(len(plugins), 1)
        for plugin in plugins:
            self.assertEqual(self.symbols(plugin), ["dc_get_plugin"])


class Fetched(ConsumerTest):
    def check(self, compiler, *flags):
        repository = self.folder / "repository"
        for name in ["cmake", "include", "src"]:
            shutil.copytree(ROOT / name, repository / name)
        for name in ["CMakeLists.txt", "LICENSE"]:
            shutil.copy(ROOT / name, repository)
        git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost"]
        for words in [["init", "--initial-branch=main"], ["add", "."], ["commit", "--no-gpg-sign", "--message=All"]]:
            self.command(*git, *words)

        declaration = f'FetchContent_Declare(dotcompute GIT_REPOSITORY "{repository.as_uri()}" GIT_TAG main)'
        fetching = f"include(FetchContent)\n{declaration}\nFetchContent_MakeAvailable(dotcompute)"
        self.edit("CMakeLists.txt", "find_package(dotcompute 1.0 REQUIRED)", fetching)
        # Without optimisation and without ready algorithms, it takes a third of the time.
        quick = ["-DCMAKE_BUILD_TYPE=None", "-DDOTCOMPUTE_READY_KERNELS=OFF", "-DDOTCOMPUTE_WERROR=ON"]
        self.command(
            CMAKE, "-S", self.source, "-B", self.binary, "-GNinja", f"-DCMAKE_CXX_COMPILER={compiler}", *quick, *flags
        )
        self.command(CMAKE, "--build", self.binary, "--target", "consumer", "--parallel", "2")
        self.assertEqual(self.result(), "15 25 35")


class FetchedWithClang(Fetched):
    def test_everything_is_built(self):
        self.check(CLANG)


class FetchedWithGcc(Fetched):
    def test_with_a_kernel_compiler_that_is_there(self):
        self.check("g++", f"-DDOTCOMPUTE_NATIVE_COMPILER={BUILD}/bin/dotcompute-compiler")


if __name__ == "__main__":
    main()
