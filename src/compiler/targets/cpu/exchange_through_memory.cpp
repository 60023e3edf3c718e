/// Each lane leaves its operands in an exchange area and yields. The first lane is the first to go on, and computes the
/// results of all. One area serves the whole group, since a subgroup runs until all its lanes reach a barrier.
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/passes/group_passes.hpp"
#include "compiler/targets/cpu/cpu_passes.hpp"

namespace dc::compiler {
using namespace llvm;
namespace {

/// The parts of the area, each with room for 8 bytes a lane.
enum Part : std::uint8_t { kValues, kSources, kResults, kMask, kParts };
constexpr unsigned kPartBytes = 8 * kSubgroupSize;

Value* part_of(IRBuilder<>& builder, Value* area, Part part) {
  return builder.CreateConstGEP1_64(builder.getInt8Ty(), area, std::uint64_t{part} * kPartBytes);
}

/// `void (ptr area)`
Function* define_exchange(CallInst& call) {
  const SubgroupOp operation = *as_subgroup_op(&call);
  Module& module = *call.getModule();
  const std::string name = (callee_name(&call) + ".exchange" + Twine{static_cast<int>(operation.combine)}).str();
  if (Function* existing = module.getFunction(name)) return existing;
  IRBuilder<> builder{module.getContext()};
  Function* exchange = Function::Create(FunctionType::get(builder.getVoidTy(), {builder.getPtrTy()}, false),
                                        GlobalValue::InternalLinkage, name, module);
  exchange->setDoesNotThrow();
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "entry", exchange));
  const auto lanes_of = [&](Type* type) { return FixedVectorType::get(type, kSubgroupSize); };
  const auto load = [&](Type* type, Part part) {
    return builder.CreateAlignedLoad(type, part_of(builder, exchange->getArg(0), part), Align{8});
  };
  Value* mask = builder.CreateBitCast(load(builder.getInt32Ty(), kMask), lanes_of(builder.getInt1Ty()));
  Value* values = load(lanes_of(call.getType()), kValues);
  if (operation.kind == SubgroupOp::Kind::Ballot) values = builder.CreateIsNotNull(values);
  Value* results =
      emit_subgroup_op(builder, operation, mask, values, load(lanes_of(builder.getInt32Ty()), kSources), nullptr);
  if (operation.is_uniform()) results = builder.CreateVectorSplat(kSubgroupSize, results);
  builder.CreateAlignedStore(results, part_of(builder, exchange->getArg(0), kResults), Align{8});
  builder.CreateRetVoid();
  return exchange;
}

void exchange(const ConvergedCall& meeting, GlobalVariable& area) {
  CallInst& call = *meeting.call;
  IRBuilder<> builder{&call};
  Type* type = call.getType();
  Type* word = builder.getInt32Ty();
  Value* lane = builder.CreateTrunc(builder.CreateAnd(emit_local_index(builder), kSubgroupSize - 1), word);
  Value* is_first = builder.CreateIsNull(lane);
  const auto own = [&](Part part) { return builder.CreateGEP(type, part_of(builder, &area, part), lane); };

  Value* mask = part_of(builder, &area, kMask);
  Value* earlier = builder.CreateSelect(is_first, builder.getInt32(0), builder.CreateLoad(word, mask));
  builder.CreateStore(builder.CreateOr(earlier, builder.CreateShl(builder.CreateZExt(meeting.takes_part, word), lane)),
                      mask);
  builder.CreateStore(builder.CreateZExtOrBitCast(builder.CreateFreeze(call.getArgOperand(0)), type), own(kValues));
  if (as_subgroup_op(&call)->kind == SubgroupOp::Kind::Shuffle)
    builder.CreateStore(call.getArgOperand(1), own(kSources));
  builder.CreateCall(call.getModule()->getOrInsertFunction(kYield, builder.getVoidTy()));

  builder.SetInsertPoint(SplitBlockAndInsertIfThen(is_first, &call, false));
  builder.CreateCall(define_exchange(call), {&area});
  builder.SetInsertPoint(&call);
  replace_and_erase(&call, builder.CreateLoad(type, own(kResults)));
}

}  // namespace

void exchange_through_memory(Function& kernel) {
  Type* type = ArrayType::get(Type::getInt8Ty(kernel.getContext()), std::uint64_t{kParts} * kPartBytes);
  auto* area =
      new GlobalVariable(*kernel.getParent(), type, false, GlobalValue::InternalLinkage, UndefValue::get(type));
  area->setAlignment(Align{8});
  area->addAttribute(kSharedAttribute, "exchange");
  for (const ConvergedCall& meeting : converge_subgroups(kernel, std::nullopt)) exchange(meeting, *area);
}

}  // namespace dc::compiler
