/// Loading, unloading and reloading back ends.
#include <atomic>
#include <fstream>
#include <iterator>

#include "fixture.hpp"
#include "support/discrete.hpp"

namespace dc::test {
namespace {

namespace fs = std::filesystem;

std::string contents(const fs::path& file) {
  std::ifstream in{file, std::ios::binary};
  return {std::istreambuf_iterator<char>{in}, {}};
}

class Plugins : public ::testing::Test {
 protected:
  /// Puts a copy of the discrete plugin in place, as an installer does, with this digit in its title.
  void install(char edition) const {
    std::string bytes = contents(installation() / "lib/dotcompute/test-plugins/dotcompute-discrete.so");
    bytes.at(bytes.find("edition 1") + 8) = edition;
    replace(bytes);
  }
  void replace(std::string_view bytes) const { fs::rename(folder.write("new", bytes), path); }
  /// As code. A sanitizer may map the file to read its symbols.
  static bool is_mapped() {
    return ::testing::Value(contents("/proc/self/maps"), ::testing::ContainsRegex("r-xp[^\n]*dotcompute-extra"));
  }

  const TemporaryFolder folder;
  const std::string path = folder.path() / "dotcompute-extra.so";
  const Runtime runtime{options_with([&](Options& own) { own.plugin_paths = {folder.path()}; })};
  Buffer<int> values = runtime.buffer<int>(100);
};

TEST_F(Plugins, DescribeThemselves) {
  install('1');
  const BackendInfo info = runtime.load_backend(path);
  EXPECT_EQ(info.name, "extra");
  EXPECT_EQ(info.id, "dotcompute.test.discrete");
  EXPECT_EQ(info.version, runtime.backend("cpu").version);
  EXPECT_EQ(info.device_count, 2U);
  EXPECT_TRUE(info.available());
  EXPECT_THAT([&] { runtime.load_backend(path); }, refuses<PluginError>("already loaded"));
}

TEST_F(Plugins, AreDiscoveredOnceTheyAppear) {
  EXPECT_THAT(runtime.discover_backends(), IsEmpty());
  EXPECT_THAT([&] { runtime.backend("extra"); }, refuses<PluginError>("'extra'", "cpu"));
  install('1');
  EXPECT_THAT(runtime.discover_backends(), ElementsAre("extra"));
  EXPECT_FALSE(is_mapped());
  EXPECT_EQ(runtime.device("extra:1").info().backend, "extra");
}

TEST_F(Plugins, ThatAreNoneGetAClearError) {
  const auto broken = [](const std::string& name) {
    return std::string{installation() / "lib/dotcompute/broken-plugins" / ("dotcompute-" + name + ".so")};
  };
  install('1');
  const std::pair<std::string, const char*> cases[] = {
      {broken("foreign"), "not a plugin"},
      {broken("future"), "plugin version 2, but this runtime needs 1"},
      {broken("partial"), "table empty"},
      {broken("absent"), "No such file"},
      {folder.write("dotcompute-text.so", "text"), "cannot load"},
      {folder.write("dotcompute-half.so", contents(path).substr(0, 9000)), "cut short"},
      {folder.write("other.so", contents(path)), "dotcompute-<name>.so"}};
  const std::size_t known = runtime.backends().size();
  for (const auto& each : cases) {
    EXPECT_THAT([&] { runtime.load_backend(each.first); }, refuses<PluginError>(each.first, each.second));
  }
  EXPECT_EQ(runtime.backends().size(), known);
}

TEST_F(Plugins, StayUntilTheirLastUserGoesAndLeaveTheirDataBehind) {
  install('1');
  runtime.load_backend(path);
  const Kernel kept = runtime.kernel(kernels::increase);
  std::optional<Queue> queue = runtime.device("extra").queue();
  queue->launch(kept, Grid{100}, values, 1);
  runtime.unload_backend("extra");
  EXPECT_THROW(runtime.device("extra"), DeviceNotFoundError);
  std::vector<int> host{1};
  queue->launch(kept, Grid{1}, host, 1);
  EXPECT_THAT(host, ElementsAre(2));
  EXPECT_TRUE(is_mapped());
  queue.reset();
  EXPECT_FALSE(is_mapped());
  runtime.device("cpu").queue().launch(kept, Grid{100}, values, 1);
  EXPECT_THAT(values.to_vector(), Each(2));
}

TEST_F(Plugins, ABufferThatWasUsedAfterTheUnloadDoesNotKeepTheLibraryOpen) {
  install('1');
  runtime.load_backend(path);
  {
    const Queue held = runtime.device("extra").queue();
    runtime.unload_backend("extra");
    held.launch(kernels::increase, Grid{100}, values, 5);
  }
  EXPECT_TRUE(eventually([] { return !is_mapped(); }));
  EXPECT_THAT(values.to_vector(), Each(5));
}

TEST_F(Plugins, NorDoesOneThatWasReadByAQueueWithWorkThatNobodyWaitedFor) {
  install('1');
  runtime.load_backend(path);
  values.write()[0] = 1;
  {
    const Queue reader = runtime.device("extra").queue();
    const Queue other = runtime.device("extra").queue();
    copy(reader, values, runtime.buffer<int>(100)).wait();
    reader.after(other.launch(kernels::increase, Grid{100}, runtime.buffer<int>(100), 5));
  }
  runtime.unload_backend("extra");
  EXPECT_TRUE(eventually([] { return !is_mapped(); }));
}

TEST_F(Plugins, NorDoesOneThatHasReportedItsTrap) {
  install('1');
  runtime.load_backend(path);
  runtime.device("extra").queue().launch(kernels::checked_store, Grid{100}, values, 1);
  runtime.unload_backend("extra");
  EXPECT_THROW(values.get(0), KernelError);
  EXPECT_TRUE(eventually([] { return !is_mapped(); }));
}

TEST_F(Plugins, ReloadANewFileAndKeepTheOldOneIfThatIsBad) {
  install('1');
  runtime.load_backend(path);
  const Queue old = runtime.device("extra").queue();
  old.launch(kernels::increase, Grid{100}, values, 1);
  replace("half written");
  EXPECT_THROW(runtime.reload_backend("extra"), PluginError);
  EXPECT_EQ(runtime.device("extra"), old.device());

  install('2');
  EXPECT_THAT(runtime.reload_backend("extra").title, HasSubstr("edition 2"));
  EXPECT_NE(runtime.device("extra"), old.device());
  runtime.device("extra").queue().launch(kernels::increase, Grid{100}, values, 1);
  old.launch(kernels::increase, Grid{100}, values, 1);
  EXPECT_THAT(values.to_vector(), Each(3));
}

TEST_F(Plugins, ReloadWhileOtherThreadsLaunch) {
  install('1');
  runtime.load_backend(path);
  std::atomic<int> launches = 0;
  {
    std::vector<std::jthread> threads(3);
    for (std::jthread& thread : threads) {
      thread = std::jthread{[&](const std::stop_token& stop) {
        for (; !stop.stop_requested(); ++launches) {
          runtime.device("extra").queue().launch(kernels::increase, Grid{100}, values, 1);
        }
      }};
    }
    for (int round = 0; round < 20; ++round) {
      install(static_cast<char>('0' + round % 10));
      runtime.reload_backend("extra");
      ASSERT_TRUE(eventually([&, seen = launches.load()] { return launches > seen + 3; }));
    }
  }
  EXPECT_THAT(values.to_vector(), Each(launches.load()));
}

class Reloads : public DeviceTest {};
DC_TEST_ON_EVERY_DEVICE(Reloads);

TEST_P(Reloads, KeepWorkInFlightAndItsData) {
  restart(options());
  auto values = runtime().buffer<int>(1000);
  for (int round = 0; round < 3; ++round) {
    runtime().device(GetParam().device()).queue().launch(kernels::increase, Grid{1000}, values, 1);
    queue().launch(kernels::increase, Grid{1000}, values, 1);
    EXPECT_TRUE(runtime().reload_backend(GetParam().backend).available());
  }
  EXPECT_THAT(values.to_vector(), Each(6));
}

}  // namespace
}  // namespace dc::test
