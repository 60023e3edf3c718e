/// Compares the plugin's table with Apple's API, given as a folder in DOTCOMPUTE_TEST_APPLE_API. Each file has a
/// heading and columns separated by tabs:
///
///   methods.tsv   owner, + or -, selector, result, arguments, introduced in, deprecated in
///   parents.tsv   owner, what it inherits
///   enums.tsv     enumeration, name, value
#include "metal/api.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <vector>

namespace dc::metal {
namespace {

using ::testing::HasSubstr;
using Row = std::vector<std::string>;

std::vector<Row> read_table(const std::string& path, std::size_t columns) {
  std::ifstream file{path};
  if (!file) throw std::runtime_error{"cannot read " + path};
  std::vector<Row> rows;
  for (std::string line; std::getline(file, line);) {
    std::istringstream cells{line};
    for (std::string& cell : rows.emplace_back(columns)) std::getline(cells, cell, '\t');
  }
  return rows;
}

/// By Cocoa's rule, which goes by the first word of the selector.
bool gives_ownership(std::string_view selector) {
  return std::ranges::any_of(std::array<std::string_view, 5>{"alloc", "copy", "init", "mutableCopy", "new"},
                             [&](auto word) {
                               return selector.starts_with(word) &&
                                      (selector.size() == word.size() || std::islower(selector[word.size()]) == 0);
                             });
}

class AppleApi : public ::testing::Test {
 protected:
  void SetUp() override {
    const char* given = std::getenv("DOTCOMPUTE_TEST_APPLE_API");
    if (given == nullptr || *given == '\0')
      GTEST_SKIP() << "DOTCOMPUTE_TEST_APPLE_API names no folder with Apple's API";
    const std::string folder = given;
    methods_ = read_table(folder + "/methods.tsv", 7);
    parents_ = read_table(folder + "/parents.tsv", 2);
    constants_ = read_table(folder + "/enums.tsv", 3);
  }

  /// Both are empty if nothing is wrong.
  std::string fault_of(const MethodRow::Claims& claims) const {
    const Row* row = find(claims.owner, claims.is_of_class ? "+" : "-", claims.name);
    if (row == nullptr) return "its owner has no such method";
    std::string encoding = (*row)[3] + ((*row)[4].empty() ? "" : " " + (*row)[4]);
    for (std::size_t i = 0; i < encoding.size(); ++i) {
      if (encoding[i] == '?' && (i == 0 || encoding[i - 1] != '@')) encoding[i] = '@';  // A container's element.
    }
    if (encoding != claims.encoding()) return "its encoding is " + encoding + ", not " + claims.encoding();
    if (claims.returns_owned != ((*row)[3] == "@" && gives_ownership(claims.name))) return "its ownership differs";
    const std::string& introduced = (*row)[5];
    const std::string& deprecated = (*row)[6];
    if (!introduced.empty() && std::stod(introduced) > claims.releases.first) return "it needs macOS " + introduced;
    if (!deprecated.empty() && (claims.releases.end == 0 || claims.releases.end > std::stod(deprecated))) {
      return "it is deprecated in macOS " + deprecated;
    }
    return "";
  }
  std::string fault_of(const std::string& name, UInteger value) const {
    const auto row = std::ranges::find_if(constants_, [&](const Row& each) { return each[1] == name; });
    if (row == constants_.end()) return "there is no such constant";
    return (*row)[2] == std::to_string(value) ? "" : "its value is " + (*row)[2];
  }

  bool inherits(const std::string& owner, const std::string& parent) const {
    return std::ranges::find(parents_, Row{owner, parent}) != parents_.end();
  }

 private:
  const Row* find(const std::string& owner, const std::string& kind, const std::string& selector) const {
    for (const Row& row : methods_) {
      if (row[0] == owner && row[1] == kind && row[2] == selector) return &row;
    }
    for (const Row& row : parents_) {
      if (const Row* inherited = row[0] == owner ? find(row[1], kind, selector) : nullptr) return inherited;
    }
    return nullptr;
  }

  std::vector<Row> methods_;
  std::vector<Row> parents_;
  std::vector<Row> constants_;
};

TEST_F(AppleApi, HasEveryMethodAsThePluginDeclaresIt) {
  int count = 0;
  MethodRow::for_each([&](const MethodRow& method) {
    EXPECT_EQ(fault_of(method.claims), "") << method.claims.owner << " " << method.claims.name;
    ++count;
  });
  EXPECT_GT(count, 80);
}

TEST_F(AppleApi, HasEveryConstantWithThePluginsValue) {
  int count = 0;
  Constant::for_each([&](const Constant& constant) {
    EXPECT_EQ(fault_of(constant.name, constant.value), "") << constant.name;
    ++count;
  });
  EXPECT_GT(count, 30);
}

TEST_F(AppleApi, HasTheInheritanceThatLetsOneTypePassForAnother) {
  EXPECT_TRUE(inherits(MTLBlitCommandEncoder::kName, MTLCommandEncoder::kName));
  EXPECT_TRUE(inherits(MTLComputeCommandEncoder::kName, MTLCommandEncoder::kName));
  EXPECT_TRUE(inherits(MTLBuffer::kName, MTLResource::kName));
  EXPECT_TRUE(inherits(MTLBufferBinding::kName, MTLBinding::kName));
  EXPECT_TRUE(inherits(MTLSharedEvent::kName, "MTLEvent"));
}

TEST_F(AppleApi, ShowsEachKindOfWrongClaim) {
  const auto fault_after = [&](const MethodRow& method, auto change) {
    MethodRow::Claims claims = method.claims;
    change(claims);
    return fault_of(claims);
  };
  const MethodRow& make = api::device_new_buffer;
  EXPECT_THAT(fault_after(make, [](auto& claims) { claims.name = "newBufferWithLength:"; }), HasSubstr("no such"));
  EXPECT_THAT(fault_after(make, [](auto& claims) { claims.owner = "MTLBuffer"; }), HasSubstr("no such"));
  EXPECT_THAT(fault_after(make, [](auto& claims) { claims.is_of_class = true; }), HasSubstr("no such"));
  EXPECT_THAT(fault_after(make, [](auto& claims) { claims.returns_owned = false; }), HasSubstr("ownership"));
  EXPECT_THAT(fault_after(make, [](auto& claims) { claims.encoding = api::device_new_queue.claims.encoding; }),
              HasSubstr("is @ Q Q, not @"));
  const auto always = [](auto& claims) { claims.releases = {}; };
  EXPECT_THAT(fault_after(api::options_set_math_mode, always), HasSubstr("needs macOS 15"));
  EXPECT_THAT(fault_after(api::options_set_fast_math, always), HasSubstr("deprecated"));
  EXPECT_THAT(fault_of("MTLStorageModePrivate", 32), HasSubstr("value is 2"));
  EXPECT_THAT(fault_of("MTLStorageModeSecret", 2), HasSubstr("no such"));
}

}  // namespace
}  // namespace dc::metal
