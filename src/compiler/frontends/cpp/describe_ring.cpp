#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <dotcompute/kernel/ring_layout.hpp>

#include "compiler/frontends/cpp/kernels.hpp"

namespace dc::compiler {
using namespace clang;
namespace {

namespace ring = detail::ring;

/// Of a `dc::Message`, `dc::State` or `dc::Outbox`: why it cannot hold this type, or nothing.
std::string obstacle_to_holding(const ASTContext& context, RingPart part, QualType type) {
  constexpr std::int64_t kMaxStateBytes = 1 << 20;
  const std::int64_t size = context.getTypeSizeInChars(type).getQuantity();
  const std::int64_t most = part == RingPart::State ? kMaxStateBytes : ring::kMaxMessageBytes;
  if (type->isArrayType()) return "holds an array; put it in a struct";
  if (type->isAnyPointerType() || find_address(context, type) != nullptr) {
    return "holds a pointer or a dc::Span, which would not outlast the call; use an index into a buffer";
  }
  if (size <= most) return {};
  return "holds " + std::to_string(size) + " bytes, and may hold " + std::to_string(most) +
         "; keep large data in a buffer, and an index to it here";
}

}  // namespace

RingPart ring_part(const ParmVarDecl& parameter) {
  constexpr std::pair<std::string_view, RingPart> kParts[] = {{"dc::Ring", RingPart::Ring},
                                                              {"dc::Barrier", RingPart::Barrier},
                                                              {"dc::Message", RingPart::Message},
                                                              {"dc::State", RingPart::State},
                                                              {"dc::Outbox", RingPart::Outbox}};
  const CXXRecordDecl* record = parameter.getType().getNonReferenceType()->getAsCXXRecordDecl();
  const std::string name = record != nullptr ? record->getQualifiedNameAsString() : "";
  const auto* found = llvm::find_if(kParts, [&](const auto& part) { return name == part.first; });
  return found != std::end(kParts) ? found->second : RingPart::None;
}

bool is_ring_kernel(const FunctionDecl& function) {
  return llvm::any_of(function.parameters(),
                      [](const ParmVarDecl* each) { return ring_part(*each) == RingPart::Message; });
}

std::string add_ring_part(RingInterface& interface, const ParmVarDecl& parameter, const std::string& name) {
  const RingPart part = ring_part(parameter);
  if (part == RingPart::Ring) return {};
  if (part == RingPart::Barrier) {
    interface.barriers.push_back(name);
    if (interface.barriers.size() <= ring::kMaxBarriers) return {};
    return "is one dc::Barrier too many; a kernel has at most " + std::to_string(ring::kMaxBarriers);
  }
  const ASTContext& context = parameter.getASTContext();
  const QualType held = data_type(parameter);
  if (std::string obstacle = obstacle_to_holding(context, part, held); !obstacle.empty()) return obstacle;
  if (part == RingPart::Outbox) {
    interface.outboxes.push_back({name, describe_type(context, held)});
    if (interface.outboxes.size() <= ring::kMaxOutboxes) return {};
    return "is one dc::Outbox too many; a kernel has at most " + std::to_string(ring::kMaxOutboxes);
  }
  dc::Type& type = part == RingPart::Message ? interface.message : interface.state;
  if (type.size != 0) {
    return std::string{"is a second "} + (part == RingPart::Message ? "dc::Message" : "dc::State") +
           "; put both in one struct";
  }
  type = describe_type(context, held);
  return {};
}

void finish_ring(KernelEntry& entry, int arity) {
  Signature& signature = entry.kernel.signature;
  signature.ring.version = ring::kVersion;
  signature.attributes.vector_width = 1;
  const dc::Type word{"unsigned int", Scalar::UInt32, sizeof(ring::Word), alignof(ring::Word), {}};
  const dc::Type plan{"dc::detail::ring::Plan",
                      Scalar::None,
                      sizeof(ring::Plan),
                      alignof(ring::Plan),
                      {{"words", Scalar::UInt32, 0, sizeof(ring::Plan) / sizeof(ring::Word)}}};
  append_parameter(entry, {"dc_arena", Parameter::Kind::Buffer, Access::ReadWrite, word}, arity);
  append_parameter(entry, {"dc_window", Parameter::Kind::Buffer, Access::ReadWrite, word}, arity + 1);
  append_parameter(entry, {"dc_plan", Parameter::Kind::Value, Access::Read, plan}, arity + 2);
}

}  // namespace dc::compiler
