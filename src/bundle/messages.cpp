#include "bundle/messages.hpp"

#include "bundle/container.hpp"

namespace dc {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CompileOptions, name, optimization, debug_info, fast_math, defines, include_paths,
                                   targets, constants, kernels)
}  // namespace dc

namespace dc::bundle {
namespace {

constexpr Format kMessageFormat{"DCWORKER", 5, "compiler message"};
static_assert(kMessageHeaderSize == ContainerReader::kHeaderSize);

}  // namespace

std::string write_message(const Request& request) {
  ContainerWriter writer;
  const nlohmann::json manifest = {{"action", request.action},   {"input", writer.add_blob(request.input)},
                                   {"options", request.options}, {"working_directory", request.working_directory},
                                   {"kernel", request.kernel},   {"namespace", request.handle_namespace},
                                   {"checked", request.checked}, {"variant", writer.add_blob(request.variant)}};
  return writer.finish(kMessageFormat, manifest);
}

std::string write_message(const Reply& reply) {
  ContainerWriter writer;
  const nlohmann::json manifest = {{"succeeded", reply.succeeded},
                                   {"log", writer.add_blob(reply.log)},
                                   {"output", writer.add_blob(reply.output)},
                                   {"repeatable", reply.inputs.repeatable},
                                   {"files", writer.add_blob(write_dependencies(reply.inputs.files))},
                                   {"toolchain", writer.add_blob(write_dependencies(reply.inputs.toolchain))},
                                   {"variables", reply.inputs.variables}};
  return writer.finish(kMessageFormat, manifest);
}

std::uint64_t message_size(std::string_view header) { return ContainerReader::total_size(kMessageFormat, header); }

Request read_request(std::string_view bytes) {
  return read_container(kMessageFormat, bytes, [](const ContainerReader& reader) {
    const nlohmann::json& manifest = reader.manifest();
    Request request;
    manifest.at("action").get_to(request.action);
    if (request.action > Request::Action::Explain) throw_malformed(kMessageFormat, "it asks for an unknown action");
    request.input = reader.blob(manifest.at("input"));
    manifest.at("options").get_to(request.options);
    manifest.at("working_directory").get_to(request.working_directory);
    manifest.at("kernel").get_to(request.kernel);
    manifest.at("namespace").get_to(request.handle_namespace);
    manifest.at("checked").get_to(request.checked);
    request.variant = reader.blob(manifest.at("variant"));
    return request;
  });
}

Reply read_reply(std::string_view bytes) {
  return read_container(kMessageFormat, bytes, [](const ContainerReader& reader) {
    const nlohmann::json& manifest = reader.manifest();
    Reply reply;
    manifest.at("succeeded").get_to(reply.succeeded);
    reply.log = reader.blob(manifest.at("log"));
    reply.output = reader.blob(manifest.at("output"));
    manifest.at("repeatable").get_to(reply.inputs.repeatable);
    reply.inputs.files = read_dependencies(reader.blob(manifest.at("files")));
    reply.inputs.toolchain = read_dependencies(reader.blob(manifest.at("toolchain")));
    manifest.at("variables").get_to(reply.inputs.variables);
    return reply;
  });
}

}  // namespace dc::bundle
