/// The CUDA code for printf and checked mode, on a machine that need not have a GPU.
#include "bundle/bundle.hpp"
#include "fixture.hpp"
#include "runtime/compiler_process.hpp"
#include "support/process.hpp"

namespace dc::test {
namespace {

using ::testing::Not;

constexpr const char* kSource = R"(#include <dotcompute/kernel.hpp>
constexpr int kTable[] = {1, 2, 3};
DC_KERNEL void quiet(dc::Context ctx, dc::Span<float> x) { x[ctx.global_id.x] = 1; }
DC_KERNEL void busy(dc::Context ctx, dc::Span<int> x, dc::Shared<int> sized, dc::Span<const char> name) {
  DC_SHARED int tile[8][8];
  int own[8] = {};
  int* all[] = {own, tile[1], sized.data(), x.data()};
  tile[ctx.local_id.y][ctx.local_id.x] = kTable[x[0]];
  ctx.barrier();
  if (ctx.lane < 9) dc::atomic_add(all[x[1]][x[2]], dc::subgroup_sum(x[3]));
  dc::printf("%s %s %f", name.data(), x[4] ? "yes" : "no", 0.5);
})";

std::string ptx_of(const std::string& kernel, const std::string& target, bool checked) {
  detail::CompilerProcess compiler{installation() / "bin/dotcompute-compiler"};
  bundle::Request request;
  request.input = kSource;
  request.input = compiler.send(request).output;
  request.action = bundle::Request::Action::Lower;
  request.options.targets = {target};
  request.kernel = kernel;
  request.checked = checked;
  const bundle::Reply reply = compiler.send(request);
  EXPECT_TRUE(reply.succeeded) << reply.log;
  return bundle::read_bundle(reply.output).images.at(0).code;
}

TEST(Ptx, AKernelPaysOnlyForWhatItUses) {
  const auto takes_journal = HasSubstr("quiet_param_3");
  EXPECT_THAT(ptx_of("quiet", "sm_70", false), AllOf(Not(takes_journal), Not(HasSubstr("call"))));
  EXPECT_THAT(ptx_of("quiet", "sm_70", true), AllOf(takes_journal, HasSubstr("dc_record_finding")));
}

TEST(Ptx, ACheckedKernelKeepsToTheRegistersOfTheLargestGroup) {
  EXPECT_THAT(ptx_of("busy", "sm_90", true), HasSubstr(".maxntid 1024"));
}

TEST(Ptx, NvidiasAssemblerTakesIt) {
  if (!succeeds({"sh", "-c", "command -v ptxas >/dev/null"})) GTEST_SKIP() << "ptxas is not on the PATH";
  const TemporaryFolder folder;
  for (const char* target : {"sm_52", "sm_90"}) {
    for (const bool checked : {false, true}) {
      EXPECT_TRUE(succeeds({"ptxas", "-arch=sm_90", "-o", folder.path() / "cubin",
                            folder.write("busy.ptx", ptx_of("busy", target, checked))}))
          << target << " " << checked;
    }
  }
}

}  // namespace
}  // namespace dc::test
