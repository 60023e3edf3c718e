#include "attribute_kernels.dc.hpp"
#include "fixture.hpp"

namespace dc::test {
namespace {

class KernelAttributes : public DeviceTest {};
DC_TEST_ON_EVERY_DEVICE(KernelAttributes);

TEST_P(KernelAttributes, ANameIsAnyTextAndLeavesTheHandleAlone) {
  const std::string name = "größe \"1\" */ %s\\";
  std::vector<int> out(1);
  queue().launch(kernels::oddly_named, Grid{1}, out);
  EXPECT_EQ(out[0], 7);
  EXPECT_EQ(runtime().kernel(kernels::oddly_named).name(), name);
  EXPECT_EQ(runtime().kernel(name).name(), name);
  EXPECT_THAT([&] { queue().launch(name, Grid{1}); }, refuses("launch '" + name + "'"));
  EXPECT_THAT([&] { runtime().kernel("oddly_named"); }, refuses("no kernel 'oddly_named'"));
}

TEST_P(KernelAttributes, AGroupSizeIsTheOnlyGroup) {
  for (const Grid& grid : {Grid{100, 9}, Grid{16, 4}.group(8, 2)}) {
    std::vector<Index3> group(1);
    queue().launch(kernels::inner::fixed_group, grid, group);
    EXPECT_THAT(group[0], ::testing::FieldsAre(8, 2, 1));
  }
  std::vector<Index3> group(1);
  for (const int size : {16, 0}) {
    EXPECT_THAT([&] { queue().launch(kernels::inner::fixed_group, Grid{size}.group(16), group); },
                refuses("'inner::fixed_group'", "the group is 16", "DC_GROUP_SIZE(8, 2)"));
  }
}

TEST_P(KernelAttributes, OnlyTheListedBackEndsRunAKernel) {
  std::vector<int> out(1);
  const auto launch = [&] { queue().launch(kernels::real_devices, Grid{1}, out); };
  if (GetParam().backend != "cpu" && GetParam().backend != "cuda") {
    EXPECT_THAT(launch, refuses("'real_devices' cannot run on " + device().info().id, "DC_BACKENDS(cpu, cuda)"));
    EXPECT_THAT([&] { runtime().kernel(kernels::real_devices).build(device()); }, refuses("DC_BACKENDS"));
  } else {
    launch();
    EXPECT_EQ(out[0], 1);
  }
}

}  // namespace
}  // namespace dc::test
