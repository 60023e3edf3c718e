#include <lld/Common/Driver.h>
#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/BinaryFormat/ELF.h>
#include <llvm/InterfaceStub/ELFObjHandler.h>
#include <llvm/InterfaceStub/IFSStub.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>

#include <filesystem>

#include "compiler/compile_error.hpp"
#include "compiler/targets/cpu/cpu_passes.hpp"

LLD_HAS_DRIVER(elf)

namespace dc::compiler {
using namespace llvm;
namespace {

void check(Error error) {
  if (error) throw CompileError("cannot write a temporary file: " + toString(std::move(error)));
}

/// An empty library of this name. Linking it records the need, whether or not this machine has the real one.
void write_stub(const std::string& path, StringRef name, const Isa& isa) {
  ifs::IFSStub stub;
  stub.SoName = name.str();
  stub.Target.Arch = isa.triple.starts_with("x86_64") ? ELF::EM_X86_64 : ELF::EM_AARCH64;
  stub.Target.BitWidth = ifs::IFSBitWidthType::IFS64;
  stub.Target.Endianness = ifs::IFSEndiannessType::Little;
  check(ifs::writeBinaryStub(path, stub));
}

}  // namespace

std::string link_shared_object(const std::string& object, const Isa& isa, ArrayRef<StringRef> libraries) {
  SmallString<128> folder;
  if (const std::error_code error = sys::fs::createUniqueDirectory("dotcompute-link", folder)) {
    throw CompileError("cannot create a temporary folder for the linker (is TMPDIR right?): " + error.message());
  }
  const auto remove = make_scope_exit([&] {
    std::error_code ignored;
    std::filesystem::remove_all(folder.c_str(), ignored);
  });
  const auto path = [&](StringRef name) { return (folder + "/" + name).str(); };

  check(writeToOutput(path("kernels.o"), [&](raw_ostream& out) {
    out << object;
    return Error::success();
  }));
  std::vector<std::string> arguments = {"ld.lld", "-shared",          "-Bsymbolic",
                                        "-znow",  "--threads=1",      "--eh-frame-hdr",
                                        "-o",     path("kernels.so"), path("kernels.o")};
  for (const StringRef library : libraries) write_stub(arguments.emplace_back(path(library)), library, isa);

  std::string messages;
  raw_string_ostream stream{messages};
  const auto pointers = map_to_vector(arguments, [](const std::string& argument) { return argument.c_str(); });
  if (lld::lldMain(pointers, stream, stream, {{lld::Gnu, &lld::elf::link}}).retCode != 0) {
    throw CompileError("cannot link the kernels: " + messages);
  }
  const auto linked = MemoryBuffer::getFile(path("kernels.so"));
  if (!linked) throw CompileError("cannot read the linked kernels: " + linked.getError().message());
  return (*linked)->getBuffer().str();
}

}  // namespace dc::compiler
