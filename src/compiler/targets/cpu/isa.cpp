#include "compiler/targets/cpu/isa.hpp"

namespace dc::compiler {
namespace {

constexpr llvm::StringLiteral kX86 = "x86_64-unknown-linux-gnu";

constexpr Isa kIsas[] = {
    {"avx512", kX86, "x86-64-v4", "-prefer-256-bit", 512, true, true, "finz", "avx512f"},
    {"avx2", kX86, "x86-64-v3", "+fast-gather", 256, true, false, "finz", "avx2"},
    {"sse2", kX86, "x86-64", "", 128, false, false, "cinz", "sse2"},
    {"neon", "aarch64-unknown-linux-gnu", "generic", "+neon", 128, true, false, "finz", "advsimd"},
};

}  // namespace

llvm::ArrayRef<Isa> all_isas() { return kIsas; }

const Isa* find_isa(llvm::StringRef target) {
  target.consume_back(kScalarSuffix);
  const auto* found = llvm::find_if(kIsas, [&](const Isa& isa) { return isa.name == target; });
  return found != std::end(kIsas) ? found : nullptr;
}

const Isa& host_isa() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("x86-64-v4")) return *find_isa("avx512");
  return *find_isa(__builtin_cpu_supports("x86-64-v3") ? "avx2" : "sse2");
#else
  return *find_isa("neon");
#endif
}

}  // namespace dc::compiler
