#include "bundle/fusion.hpp"

#include "bundle/container.hpp"
#include "bundle/signature_format.hpp"

namespace dc::bundle {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Formula, kind, bits, number, operands)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Guard, less, more, or_equal, is_signed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Touch, binding, offset, bytes, writes, is_plain, guards, location)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Effects, obstacle, sees_group, private_bytes, formulas, touches, observed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Fusion::Member, source, bindings, offsets, private_offsets)

namespace {

constexpr Format kEffectsFormat{"DCEFFECT", 1, "description of a kernel's effects"};
constexpr Format kFusionFormat{"DCFUSION", 1, "request to fuse kernels"};

}  // namespace

std::string write_effects(const Effects& effects) { return ContainerWriter{}.finish(kEffectsFormat, effects); }

std::string write_fusion(const Fusion& fusion) {
  ContainerWriter writer;
  nlohmann::json sources = nlohmann::json::array();
  for (const std::string& source : fusion.sources) sources.push_back(writer.add_blob(source));
  return writer.finish(kFusionFormat, {{"signature", fusion.signature},
                                       {"members", fusion.members},
                                       {"zero_offset", fusion.zero_offset},
                                       {"private_bytes", fusion.private_bytes},
                                       {"unaliased", fusion.unaliased},
                                       {"sources", sources}});
}

Effects read_effects(std::string_view bytes) {
  return read_container(kEffectsFormat, bytes,
                        [](const ContainerReader& reader) { return reader.manifest().get<Effects>(); });
}

Fusion read_fusion(std::string_view bytes) {
  return read_container(kFusionFormat, bytes, [](const ContainerReader& reader) {
    const nlohmann::json& manifest = reader.manifest();
    Fusion fusion;
    manifest.at("signature").get_to(fusion.signature);
    manifest.at("members").get_to(fusion.members);
    manifest.at("zero_offset").get_to(fusion.zero_offset);
    manifest.at("private_bytes").get_to(fusion.private_bytes);
    manifest.at("unaliased").get_to(fusion.unaliased);
    for (const nlohmann::json& source : manifest.at("sources")) fusion.sources.emplace_back(reader.blob(source));
    if (!is_consistent(fusion.signature)) throw_malformed(kFusionFormat, "its signature contradicts itself");
    return fusion;
  });
}

}  // namespace dc::bundle
