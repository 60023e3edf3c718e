/// Passes on small pieces of IR, before and after.
#include <gmock/gmock.h>
#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/SourceMgr.h>

#include "compiler/compile_error.hpp"
#include "compiler/passes/group_passes.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/targets/cpu/cpu_passes.hpp"

namespace dc::compiler {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::ThrowsMessage;

class Passes : public ::testing::Test {
 protected:
  /// `body` is that of `@k(ptr %p, i64 %n)`, where `%x` is the global id.
  void parse(const std::string& body, const std::string& others = "") {
    llvm::SMDiagnostic problem;
    module_ =
        llvm::parseAssemblyString(others +
                                      "\ndefine void @k(ptr %p, i64 %n) {\nentry:\n"
                                      "%x = call i64 @dc.global_id(i32 0)\n" +
                                      body +
                                      "\n}\n"
                                      "declare i64 @dc.global_id(i32) memory(none) speculatable willreturn nounwind",
                                  problem, context_);
    if (!module_) throw std::runtime_error(problem.getMessage().str());
    const Isa& isa = *find_isa("avx512");
    machine_ = retarget(*module_, isa.triple.str(), isa.processor, isa.features, {});
    target_.emplace(VectorTarget{isa, *machine_, 8, LaneOrder::Grid, notes_});
  }

  const VectorTarget& target() { return *target_; }
  llvm::Module& module() { return *module_; }
  llvm::Function& kernel() { return *module_->getFunction("k"); }

  std::string text(llvm::Function& function) {
    verify_llvm_ir(*module_, "the pass");
    std::string printed;
    llvm::raw_string_ostream{printed} << function;
    return printed;
  }

  /// "a:0 b:4 c:?" for uniform `%a`, `%b` with a stride of 4, and varying `%c`.
  std::string strides() {
    const Shapes shapes{kernel(), target_->layout()};
    std::string list;
    for (const llvm::Instruction& instruction : llvm::instructions(kernel())) {
      const std::optional<std::int64_t> stride = shapes.of(&instruction).stride;
      if (instruction.hasName())
        list += " " + instruction.getName().str() + ":" + (stride ? std::to_string(*stride) : "?");
    }
    return list.substr(1);
  }

  /// The hopeful and the masked version.
  std::pair<std::string, std::string> vectorized() {
    replicate_private_memory(kernel(), target_->width);
    llvm::Function* hopeful = vectorize(kernel(), *target_, Version::Hopeful);
    llvm::Function* masked = vectorize(kernel(), *target_, Version::Masked);
    run_llvm_passes(*module_, "function(sroa,instcombine<no-verify-fixpoint>,simplifycfg)");
    return {text(*hopeful), text(*masked)};
  }

 private:
  llvm::LLVMContext context_;
  std::unique_ptr<llvm::Module> module_;
  std::unique_ptr<llvm::TargetMachine> machine_;
  Notes notes_;
  std::optional<VectorTarget> target_;
};

TEST_F(Passes, AnIntIndexStaysConsecutiveThroughItsCasts) {
  parse(R"(%up = shl i64 %x, 32
           %back = ashr exact i64 %up, 32
           %low = and i64 %x, 4294967295
           %address = getelementptr float, ptr %p, i64 %back
           %block = lshr i64 %x, 6
           %half = lshr i64 %x, 1
           %moved = add i64 %x, %n
           %byte = trunc i64 %moved to i8
           %wrapped = zext i8 %byte to i64
           ret void)");
  EXPECT_EQ(strides(), "x:1 up:4294967296 back:1 low:1 address:4 block:0 half:? moved:1 byte:1 wrapped:?");
}

TEST_F(Passes, OnlyDivergenceMakesAPhiVary) {
  parse(R"(%same = icmp eq i64 %n, 0
           br i1 %same, label %a, label %b
        a: br label %b
        b: %kept = phi i64 [1, %entry], [2, %a]
           br label %loop
     loop: %count = phi i64 [0, %b], [%next, %loop]
           %next = add i64 %count, 1
           %more = icmp slt i64 %next, %x
           br i1 %more, label %loop, label %after
    after: %last = phi i64 [%next, %loop]
           %odd = trunc i64 %x to i1
           br i1 %odd, label %c, label %d
        c: br label %d
        d: %merged = phi i64 [1, %after], [2, %c]
           ret void)");
  EXPECT_EQ(strides(), "x:1 same:0 kept:0 count:0 next:0 more:? last:? odd:? merged:?");
}

TEST_F(Passes, ABoundsCheckLeavesTheFullVersionUnmasked) {
  parse(R"(%inside = icmp slt i64 %x, %n
           br i1 %inside, label %body, label %done
     body: %factor = load float, ptr %p
           %address = getelementptr float, ptr %p, i64 %x
           %value = load float, ptr %address
           %product = fmul float %value, %factor
           store float %product, ptr %address
           br label %done
     done: ret void)");
  const auto [full, masked] = vectorized();
  EXPECT_THAT(full, AllOf(HasSubstr("load float"), HasSubstr("load <8 x float>"), HasSubstr("store <8 x float>"),
                          Not(HasSubstr("<8 x i1>"))));
  EXPECT_THAT(masked, AllOf(HasSubstr("llvm.masked.load"), HasSubstr("llvm.masked.store"), Not(HasSubstr("gather"))));
}

TEST_F(Passes, AClampedIndexIsAVectorLoadWithAGatherBehindIt) {
  parse(R"(%index = call i64 @llvm.smin.i64(i64 %x, i64 %n)
           %from = getelementptr i32, ptr %p, i64 %index
           %value = load i32, ptr %from
           %to = getelementptr i32, ptr %p, i32 %value
           store i32 0, ptr %to
           ret void)");
  EXPECT_THAT(vectorized().first, AllOf(HasSubstr("load <8 x i32>"), HasSubstr("gather"), HasSubstr("scatter")));
}

TEST_F(Passes, ALocalArrayWithAUniformIndexNeedsNoGather) {
  parse(R"(%array = alloca [10 x i64]
           %element = getelementptr i64, ptr %array, i64 %n
           store i64 %x, ptr %element, align 8
           %value = load i64, ptr %array, align 8
           %to = getelementptr i64, ptr %p, i64 %x
           store i64 %value, ptr %to
           ret void)");
  EXPECT_THAT(vectorized().first,
              AllOf(HasSubstr("alloca [640 x i8]"), HasSubstr("load <8 x i64>"), Not(HasSubstr("llvm.masked"))));
}

TEST_F(Passes, MultiplyAddIsSettledOneWayOrTheOther) {
  const std::string body =
      "%a = load float, ptr %p\n%r = call float @llvm.fmuladd.f32(float %a, float %a, float %a)\nret void";
  parse(body);
  resolve_library_calls(module(), {});
  EXPECT_THAT(text(kernel()), HasSubstr("@dc.multiply_add.f32"));
  lower_multiply_add(kernel(), true);
  EXPECT_THAT(text(kernel()), AllOf(HasSubstr("@llvm.fma.f32"), Not(HasSubstr("fmuladd"))));
  parse(body);
  resolve_library_calls(module(), {});
  lower_multiply_add(kernel(), false);
  EXPECT_THAT(text(kernel()), AllOf(HasSubstr("fmul float"), HasSubstr("fadd float"), Not(HasSubstr("@llvm.f"))));
}

TEST_F(Passes, InexactMathsBecomesOpaqueAndExactMathsDoesNot) {
  parse(R"(%a = call float @llvm.sin.f32(float 1.0)
           %b = call double @erf(double 1.0)
           %c = call float @sqrtf(float %a)
           %d = frem double %b, 2.0
           ret void)",
        "declare double @erf(double)\ndeclare float @sqrtf(float)");
  declare_position(module(), Position::GlobalId);
  resolve_library_calls(module(), {});
  EXPECT_THAT(text(kernel()), AllOf(HasSubstr("@dc.math.sin.f32"), HasSubstr("@dc.math.erf.f64"),
                                    HasSubstr("@llvm.sqrt.f32"), HasSubstr("@dc.math.fmod.f64")));
}

TEST_F(Passes, MasksCrossBlocksAsWideLanes) {
  parse(R"(%values = load <8 x float>, ptr %p
           %first = fcmp olt <8 x float> %values, zeroinitializer
           br label %loop
     loop: %mask = phi <8 x i1> [%first, %entry], [%next, %loop]
           %next = xor <8 x i1> %mask, %first
           %bits = bitcast <8 x i1> %next to i8
           %any = icmp ne i8 %bits, 0
           br i1 %any, label %loop, label %done
     done: ret void)");
  widen_masks(kernel());
  EXPECT_THAT(text(kernel()),
              AllOf(HasSubstr("phi <8 x i32>"), HasSubstr("xor <8 x i32>"), Not(HasSubstr("phi <8 x i1>"))));
}

TEST_F(Passes, AComparisonOfPositionsNeedsNoWideLanes) {
  parse(R"(%whole = icmp ult i64 %x, 16
           %part = icmp ult i64 %x, 12
           br i1 %part, label %body, label %done
     body: %address = getelementptr i32, ptr %p, i64 %x
           store i32 1, ptr %address
           br label %done
     done: ret void)");
  EXPECT_EQ(strides(), "x:1 whole:0 part:? address:4");
  llvm::Function& full = *vectorize(kernel(), target(), Version::Full);
  run_llvm_passes(full, "sroa,instsimplify");
  EXPECT_THAT(text(full), AllOf(HasSubstr("bitcast <8 x i1>"), Not(HasSubstr("<8 x i64>"))));
  fold_mask_tests(full);
  run_llvm_passes(full, "adce");
  EXPECT_THAT(text(full), Not(HasSubstr("bitcast <8 x i1>")));
}

TEST_F(Passes, LanesThatReturnGoBeforeLanesThatWaitAtABarrier) {
  for (const std::string targets : {"label %leave, label %wait", "label %wait, label %leave"}) {
    parse("%odd = trunc i64 %x to i1\nbr i1 %odd, " + targets + R"(
     wait: call void @dc.barrier()
           ret void
    leave: ret void)",
          "declare void @dc.barrier()");
    const Shapes shapes{kernel(), target().layout()};
    EXPECT_EQ(shapes.plan().region(nullptr).steps[1].block->getName(), "leave");
  }
}

TEST_F(Passes, OnlyWhatCannotBeRepeatedCrossesABarrierInTheFrame) {
  const auto frame_bytes = [&](const std::string& value) {
    parse("%value = " + value + R"(
           call void @dc.barrier()
           store <8 x i64> %value, ptr %p
           ret void)",
          "declare void @dc.barrier()");
    const std::uint64_t bytes = split_at_barriers(kernel(), false);
    EXPECT_THAT(text(kernel()), Not(HasSubstr("@dc.barrier")));
    return bytes;
  };
  EXPECT_EQ(frame_bytes("insertelement <8 x i64> zeroinitializer, i64 %x, i32 0"), 64);
  EXPECT_EQ(frame_bytes("load <8 x i64>, ptr %p"), 128);
}

TEST_F(Passes, OnlyDivergenceGivesASubgroupOperationAPredicate) {
  const auto is_predicated = [&](const std::string& tested) {
    parse("%taken = icmp eq i64 " + tested + R"(, 7
           br i1 %taken, label %body, label %done
     body: %sum = call i32 @dc.subgroup.scan.i32(i32 1)
           store i32 %sum, ptr %p
           br label %done
     done: ret void)",
          "declare i32 @dc.subgroup.scan.i32(i32)");
    const std::vector<ConvergedCall> calls = converge_subgroups(kernel(), LaneLayout{32, LaneOrder::Linear});
    verify_llvm_ir(module(), "the pass");
    return calls.back().lanes != nullptr;
  };
  EXPECT_FALSE(is_predicated("%n"));
  EXPECT_TRUE(is_predicated("%x"));
}

TEST_F(Passes, AnAtomicIsDeferredOnlyIfNothingCanTell) {
  const auto is_deferred = [&](const std::string& before, const std::string& after) {
    parse(before + "\n%old = atomicrmw add ptr %p, i32 1 monotonic\n" + after + "\nret void",
          "declare void @dc.barrier()");
    defer_atomics(kernel());
    return text(kernel()).find("add ptr %p, i32 1 syncscope(\"deferred\")") != std::string::npos;
  };
  EXPECT_TRUE(is_deferred("store i32 0, ptr %p", "atomicrmw add ptr %p, i32 2 monotonic"));
  EXPECT_FALSE(is_deferred("", "atomicrmw xor ptr %p, i32 2 monotonic"));
  EXPECT_FALSE(is_deferred("", "load i32, ptr %p"));
  EXPECT_FALSE(is_deferred("", "call void @dc.barrier()"));
  EXPECT_FALSE(is_deferred("", "%used = add i32 %old, 1"));
  EXPECT_FALSE(is_deferred("%seen = load atomic i32, ptr %p monotonic, align 4\nstore i32 %seen, ptr %p", ""));
}

TEST_F(Passes, TheVerifierRefusesWhatIsNotKernelIr) {
  const auto refusal = [&](const std::string& module_text) {
    parse("ret void", module_text);
    kernel().eraseFromParent();
    return [&] { verify_kernel_ir(module()); };
  };
  const auto in_kernel = [](const std::string& line) {
    return "define void @f(ptr %s) \"dc.kernel\"=\"f\" {\n" + line + "\nret void }\n";
  };
  EXPECT_NO_THROW(refusal(in_kernel(""))());
  EXPECT_THAT(refusal("@g = global i32 0"), ThrowsMessage<CompileError>(HasSubstr("not a constant")));
  EXPECT_THAT(refusal("define void @f() { ret void }"), ThrowsMessage<CompileError>(HasSubstr("not a kernel")));
  EXPECT_THAT(refusal(in_kernel("call void %s()")), ThrowsMessage<CompileError>(HasSubstr("indirect")));
  EXPECT_THAT(refusal(in_kernel("call void @h()") + "declare void @h()"),
              ThrowsMessage<CompileError>(HasSubstr("calls h")));
  EXPECT_THAT(refusal(in_kernel("%r = call float @llvm.exp.f32(float 1.0)")),
              ThrowsMessage<CompileError>(HasSubstr("fold llvm.exp")));
}

}  // namespace
}  // namespace dc::compiler
