/// Whatever changes the code must miss the cache, and little else.
#include <chrono>
#include <cstdlib>
#include <optional>
#include <thread>

#include "fixture.hpp"

namespace dc::test {
namespace {

class Keys : public CacheTest {
 protected:
  ~Keys() override { fs::current_path(start_); }

  /// With a relative or an absolute name.
  static std::string including(const std::string& file) { return source("kValue", "#include \"" + file + "\""); }
  std::string header(const std::string& name, int value) const {
    return folder.write(name, "constexpr int kValue = " + std::to_string(value) + ";\n");
  }
  /// A runtime whose compiler sees one more variable.
  Runtime with_variable(const char* name, const std::string& value) const {
    const char* old = std::getenv(name);
    const std::optional<std::string> kept = old != nullptr ? std::optional<std::string>{old} : std::nullopt;
    setenv(name, value.c_str(), 1);
    const Runtime runtime = fresh();
    kept ? setenv(name, kept->c_str(), 1) : unsetenv(name);
    return runtime;
  }

 private:
  const fs::path start_ = fs::current_path();
};

TEST_F(Keys, TheSourceAndEveryOptionCount) {
  const Runtime runtime = fresh();
  std::vector<CompileOptions> all(10);
  all[1].name = "other.cpp";
  all[2].optimization = 1;
  all[3].debug_info = true;
  all[4].fast_math = true;
  all[5].defines = {"A", "B"};
  all[6].defines = {"AB"};
  all[7].include_paths = {"AB"};
  all[8].targets = {"scalar"};
  all[9].targets = {"native"};
  for (int round = 0; round < 2; ++round) {
    for (const CompileOptions& each : all) runtime.compile(source("1"), each);
    runtime.compile(source("2"));
    EXPECT_EQ(runtime.cache_statistics().misses, all.size() + 1);
  }
}

TEST_F(Keys, ADefineReachesTheCode) {
  for (const int value : {1, 2, 1}) {
    CompileOptions options;
    options.defines = {"VALUE=" + std::to_string(value)};
    EXPECT_EQ(answer(fresh(), source("VALUE"), options), value);
  }
  EXPECT_THAT(workers(), SizeIs(2));
}

TEST_F(Keys, AHelperThatIsIncludedThroughAnotherCounts) {
  const std::string inner = header("inner.hpp", 1);
  const std::string text = including(folder.write("outer.hpp", "#include \"inner.hpp\"\n"));
  record_log();
  const Runtime runtime = fresh();
  EXPECT_EQ(answer(runtime, text), 1);

  const auto time = fs::last_write_time(inner);
  fs::last_write_time(header("inner.hpp", 2), time);  // Neither its size nor its time tells.
  EXPECT_EQ(answer(runtime, text), 2);
  header("inner.hpp", 3);
  EXPECT_EQ(answer(fresh(), text), 3);
  EXPECT_THAT(log, HasSubstr("is out of date: " + inner + " has changed"));

  header("inner.hpp", 3);
  EXPECT_TRUE(is_on_disk(text)) << "it was only touched";
  fs::remove(inner);
  EXPECT_THAT([&] { runtime.compile(text); }, refuses<CompilationError>("'inner.hpp' file not found"));
}

TEST_F(Keys, AHeaderThatNewlyShadowsAnotherCounts) {
  CompileOptions options;
  options.name = folder.path() / "source/kernels.cpp";
  options.include_paths = {folder.path() / "absent", folder.path() / "empty", folder.path() / "last"};
  fs::create_directory(folder.path() / "empty");
  const std::string text = including("part/value.hpp");
  const Runtime runtime = fresh();
  int value = 0;
  for (const std::string place : {"last", "empty", "absent", "source"}) {
    header(place + "/part/value.hpp", ++value);
    EXPECT_EQ(answer(value % 2 == 0 ? runtime : fresh(), text, options), value) << place;
    EXPECT_EQ(answer(runtime, text, options), value) << place;
  }
  folder.write("source/unrelated.hpp", "");
  EXPECT_TRUE(is_on_disk(text, options));
}

TEST_F(Keys, AFileThatIsOnlyAskedForCounts) {
  const std::string text = source("FOUND", "#if __has_include(\"" + (folder.path() / "maybe.hpp").string() +
                                               "\")\n#define FOUND 1\n#else\n#define FOUND 0\n#endif");
  const Runtime runtime = fresh();
  EXPECT_EQ(answer(runtime, text), 0);
  fs::create_symlink("target.hpp", folder.path() / "maybe.hpp");
  EXPECT_EQ(answer(runtime, text), 0);
  const std::string target = folder.write("target.hpp", "\n");
  EXPECT_EQ(answer(runtime, text), 1);
  fs::remove(target);
  EXPECT_EQ(answer(runtime, text), 0);
}

TEST_F(Keys, TheWorkingDirectoryCountsWhereItMatters) {
  CompileOptions debug;
  debug.debug_info = true;
  const Runtime runtime = fresh();
  for (const int value : {1, 2}) {
    fs::current_path(fs::path{header(std::to_string(value) + "/value.hpp", value)}.parent_path());
    EXPECT_EQ(answer(runtime, including("value.hpp")), value);
    EXPECT_EQ(is_on_disk(source("1")), value == 2);
    EXPECT_FALSE(is_on_disk(source("1"), debug));
  }
}

TEST_F(Keys, IncludePathsOfTheEnvironmentCount) {
  for (const int value : {1, 2}) {
    const fs::path file = header(std::to_string(value) + "/value.hpp", value);
    EXPECT_EQ(answer(with_variable("CPATH", file.parent_path()), including("value.hpp")), value);
  }
}

TEST_F(Keys, SourceThatUsesTheTimeIsNotKept) {
  const Runtime runtime = fresh();
  runtime.compile(source("__TIME__[7]"));
  EXPECT_EQ(runtime.cache_statistics().memory_entries, 0U);
  EXPECT_THAT(entries(), IsEmpty());
}

TEST_F(Keys, TheCompilerCounts) {
  EXPECT_EQ(answer(fresh(), source("1")), 1);
  install_compiler("# a new release");
  const Runtime runtime = fresh();
  EXPECT_EQ(answer(runtime, source("1")), 1);
  EXPECT_EQ(runtime.cache_statistics().misses, 2U);

  settings.compiler = installation() / "bin/dotcompute-compiler";
  EXPECT_FALSE(is_on_disk(source("1")));
}

TEST_F(Keys, AnUpgradeOfTheCompilersHeadersReachesARunningProcess) {
  const fs::path own = folder.path() / "installation";
  fs::create_directories(own / "bin");
  fs::create_directories(own / "lib/dotcompute/include");
  fs::copy(installation() / "bin/dotcompute-compiler", own / "bin");
  fs::copy(installation() / "lib/dotcompute/include", own / "lib/dotcompute/include", fs::copy_options::recursive);
  settings.compiler = own / "bin/dotcompute-compiler";
  const std::string file = "installation/lib/dotcompute/include/dotcompute/kernel.hpp";
  const std::string original = contents(folder.path() / file);
  const auto install = [&](const std::string& value) {
    fs::remove(folder.path() / file);
    folder.write(file, original + "constexpr int kValue = " + value + ";\n");
  };
  const Runtime runtime = fresh();
  for (const int more : {0, 10, 20}) {
    install("1");
    EXPECT_EQ(answer(runtime, source("kValue + " + std::to_string(more))), 1 + more);
  }
  install("2");
  std::this_thread::sleep_for(std::chrono::seconds{1});  // For so long a hit in memory trusts the toolchain.
  EXPECT_EQ(answer(runtime, source("kValue + 0")), 2);
}

TEST_F(Keys, TheCpuModelAndCheckedModeCount) {
  const std::vector<std::string> targets = fresh().device("cpu").info().targets;
  ASSERT_GE(targets.size(), 2U);
  for (const std::uint64_t expected_misses : {1, 0}) {
    fresh().compile(source("1"));
    for (const auto& [target, check] : {std::pair{targets[0], false}, {targets[1], false}, {targets[0], true}}) {
      Options own = settings;
      own.targets = {target};
      own.check = check;
      const Runtime runtime{own};
      const Module module = runtime.compile(source("1"));
      EXPECT_EQ(module.kernel("answer").build(runtime.device("cpu")).target, target);
      EXPECT_EQ(answer(runtime, module), 1);
      EXPECT_EQ(runtime.cache_statistics().misses, expected_misses) << target << check;
    }
  }
}

TEST_F(Keys, ACachedCheckedBuildStillReports) {
  settings.check = true;
  for (int round = 0; round < 2; ++round) {
    EXPECT_THAT([&] { answer(fresh(), source("out[3]")); }, refuses<CheckError>("kernels.cpp:3", "'out'"));
  }
  EXPECT_THAT(workers(), SizeIs(1));
}

TEST_F(Keys, LibdeviceCountsForCodeThatUsesIt) {
  const auto stand_in = [&](const std::string& name, const std::string& result) {
    return folder.write(name,
                        "target triple = \"nvptx64-nvidia-cuda\"\n"
                        "define float @__nv_sinf(float %x) { ret float " +
                            result + " }\n");
  };
  CompileOptions options;
  options.targets = {"sm_70"};
  const auto misses = [&](const std::string& libdevice) {
    const Runtime runtime = with_variable("DOTCOMPUTE_LIBDEVICE", libdevice);
    runtime.compile(source("int(dc::sin(float(out[0])))"), options);
    runtime.compile(source("1"), options);
    return runtime.cache_statistics().misses;
  };
  const std::string first = stand_in("first.ll", "1.0");
  EXPECT_EQ(misses(first), 2U);
  EXPECT_EQ(misses(first), 0U);
  EXPECT_EQ(misses(stand_in("first.ll", "16.0")), 1U);
  EXPECT_EQ(misses(stand_in("second.ll", "2.0")), 1U);
}

}  // namespace
}  // namespace dc::test
