#include "compiler/targets/ptx/libdevice.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Module.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Process.h>
#include <llvm/Support/SourceMgr.h>

#include "bundle/digest.hpp"
#include "compiler/compile_error.hpp"
#include "compiler/input_record.hpp"
#include "compiler/ir/kernel_ir.hpp"
#include "compiler/ir/math.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

std::string libdevice_name(const MathFunction& function, const Type& type, bool fast_math) {
  const bool has_fast_form =
      is_contained({"sin", "cos", "tan", "exp", "exp10", "log", "log2", "log10"}, StringRef{function.name});
  if (!type.isFloatTy()) return ("__nv_" + function.name).str();
  return ((fast_math && has_fast_form ? "__nv_fast_" : "__nv_") + function.name + "f").str();
}

/// The library's `hypot` can round the largest `double` up to infinity. Where one side is too short to matter, the
/// answer is the other.
void correct_hypot(CallInst& call) {
  IRBuilder<> builder{call.getNextNode()};
  Value* a = builder.CreateUnaryIntrinsic(Intrinsic::fabs, call.getArgOperand(0));
  Value* b = builder.CreateUnaryIntrinsic(Intrinsic::fabs, call.getArgOperand(1));
  Value* longer = builder.CreateMaxNum(a, b);
  Value* negligible = builder.CreateFCmpOEQ(builder.CreateFAdd(a, b), longer);
  Instruction* result = builder.Insert(SelectInst::Create(negligible, longer, &call));
  call.replaceUsesWithIf(result, [&](const Use& use) { return use.getUser() != result; });
}

std::optional<std::string> variable(const char* name) {
  if (InputRecord* record = InputRecord::current()) record->read_variable(name);
  return sys::Process::GetEnv(name);
}

bool is_file(const std::filesystem::path& path) {
  if (InputRecord* record = InputRecord::current()) record->used_tool(path);
  return sys::fs::is_regular_file(path.string());
}

std::optional<std::filesystem::path> find_nvcc() {
  const std::string folders = variable("PATH").value_or("");
  for (const StringRef folder : split(folders, ':')) {
    std::filesystem::path nvcc = std::filesystem::path{folder.str()} / "nvcc";
    if (!folder.empty() && is_file(nvcc) && sys::fs::can_execute(nvcc.string())) return nvcc;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::filesystem::path> find_libdevice() {
  namespace fs = std::filesystem;
  if (const auto chosen = variable("DOTCOMPUTE_LIBDEVICE")) {
    return is_file(*chosen) ? std::optional<fs::path>{*chosen} : std::nullopt;
  }
  const fs::path inside = "nvvm/libdevice/libdevice.10.bc";
  for (const char* name : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const auto root = variable(name); root && is_file(*root / inside)) return *root / inside;
  }
  std::vector<fs::path> candidates;
  std::error_code ignored;
  if (const auto nvcc = find_nvcc()) {
    candidates.push_back(fs::canonical(*nvcc, ignored).parent_path().parent_path() / inside);
  }
  candidates.insert(candidates.end(), {"/usr/local/cuda" / inside, "/opt/cuda" / inside,
                                       "/usr/lib/nvidia-cuda-toolkit/libdevice/libdevice.10.bc"});
  const auto found = find_if(candidates, is_file);
  return found != candidates.end() ? std::optional{*found} : std::nullopt;
}

bool calls_math(Function& kernel) {
  return any_of(calls_in(kernel), [](const CallInst* call) { return as_math(call) != nullptr; });
}

std::string link_libdevice(Module& module, bool fast_math) {
  if (none_of(module, calls_math)) return "";
  for (Function& function : module) {
    for (CallInst* call : calls_in(function)) {
      const MathFunction* math = as_math(call);
      if (math == nullptr) continue;
      if (math->name == "hypot" && call->getType()->isDoubleTy()) correct_hypot(*call);
      call->setCalledFunction(
          module.getOrInsertFunction(libdevice_name(*math, *call->getType(), fast_math), call->getFunctionType()));
    }
  }

  const std::string path = find_libdevice()->string();
  auto contents = MemoryBuffer::getFile(path);
  if (!contents) throw CompileError("cannot read '" + path + "': " + contents.getError().message());
  const bundle::Digest version = bundle::digest_of((*contents)->getBuffer());
  SMDiagnostic problem;
  std::unique_ptr<Module> library = getLazyIRModule(std::move(*contents), problem, module.getContext());
  if (!library) throw CompileError("cannot read '" + path + "': " + problem.getMessage().str());
  library->setTargetTriple(module.getTargetTriple());
  library->setDataLayout(module.getDataLayout());
  if (Linker::linkModules(module, std::move(library), Linker::LinkOnlyNeeded)) {
    throw CompileError("cannot link '" + path + "'");
  }
  for (Function& function : module) {
    if (function.isDeclaration() && function.getName().starts_with("__nv_")) {
      throw CompileError("'" + path + "' lacks " + function.getName().str());
    }
  }
  return "libdevice " + bundle::to_hex(version);
}

}  // namespace dc::compiler
