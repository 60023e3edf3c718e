/// Users' names stay text in every format.
#include <nlohmann/json.hpp>
#include <random>

#include "fixture.hpp"

namespace dc::test {
namespace {

using Names = OnDiscrete;

TEST_F(Names, QuotesNewlinesAndEscapesComeBackFromJsonAndBreakNoTable) {
  const std::string odd = "a \"b\"\n\\c\x1b[2J},é\xc2\x9b";
  const std::string kernel = "a \"b\" \\n},é";  // The compiler refuses control characters.
  const Module module = runtime.compile(source_adding(1, R"(DC_NAME("a \"b\" \\n},é"))"));
  auto values = runtime.buffer(std::vector<float>(4)).named(odd);
  const Profiler profiler{odd};
  const Metrics metrics;
  {
    const ProfileScope scope{odd};
    queue.launch(module.kernels().at(0), Grid{4}, values);
  }
  const Profile profile = profiler.stop();

  const nlohmann::json json = nlohmann::json::parse(profile.to_json());
  EXPECT_EQ(json.at("name"), odd);
  for (const char* list : {"transfers", "regions"}) EXPECT_EQ(json.at(list).at(0).at("name"), odd) << list;
  EXPECT_EQ(json.at("kernels").at(0).at("name"), kernel);
  const nlohmann::json events = nlohmann::json::parse(profile.to_trace()).at("traceEvents");
  for (const auto& [title, count] : {std::pair{odd, 1}, {"to_device " + odd, 2}, {kernel, 2}}) {
    EXPECT_EQ(std::ranges::count(events, title, [](const auto& event) -> std::string { return event.at("name"); }),
              count);
  }
  EXPECT_EQ(value_of(metrics, "dotcompute.kernel.launches", {{"kernel", kernel}}), 1);
  EXPECT_THAT(profile.report(), AllOf(HasSubstr("\n" + std::string{R"(a "b"\n\c\x1b[2J},é\xc2\x9b  discrete:0)"}),
                                      Not(HasSubstr("\x1b")), Not(HasSubstr("\n\\c"))));
}

TEST_F(Names, AnyBytesBecomeShortValidTextAndStayDistinct) {
  std::mt19937 random{7};
  std::set<std::string> names{std::string{"\0", 1}, "\xed\xa0\x80", "\xc0\xaf",
                              "\xf4\x90\x80\x80",   "\xe0\x80\x80", "\xe2\x82"};
  while (names.size() < 300) {
    std::string name;
    for (unsigned left = random() % 2 == 0 ? 0 : 250 + random() % 10; left > 0; --left) name += "é";
    for (unsigned left = 1 + random() % 12; left > 0; --left) name += static_cast<char>(random());
    names.insert(name);
  }
  const Profiler profiler;
  for (const std::string& name : names) const ProfileScope scope{name};
  const Profile profile = profiler.stop();
  EXPECT_THAT(profile.regions, SizeIs(names.size()));
  for (const RegionProfile& region : profile.regions) {
    EXPECT_LE(region.name.size(), 512);
    EXPECT_EQ(region.name.find('\0'), std::string::npos);
    EXPECT_NO_THROW(nlohmann::json(region.name).dump()) << "which refuses what is not UTF-8";
  }
  EXPECT_EQ(profile.regions.at(0).name, "\\x00");
  EXPECT_TRUE(nlohmann::json::accept(profile.to_trace()));
}

}  // namespace
}  // namespace dc::test
