#include <gtest/gtest.h>

#include "support/process.hpp"
#include "system/machine.hpp"

namespace dc::test {
namespace {

TEST(ProcessorCelsius, IsOfTheHottestPackageAndOfNoOtherChip) {
  const TemporaryFolder sensors;
  const auto add = [&](const std::string& chip, const char* name, const char* thousandths) {
    std::filesystem::create_directory(sensors.path() / chip);
    sensors.write(chip + "/name", name);
    sensors.write(chip + "/temp1_input", thousandths);
  };
  EXPECT_EQ(system::processor_celsius(sensors.path() / "absent"), std::nullopt);
  add("hwmon0", "nvme\n", "90000\n");
  add("hwmon1", "k10temp\n", "");
  EXPECT_EQ(system::processor_celsius(sensors.path()), std::nullopt);
  add("hwmon2", "coretemp\n", "61500\n");
  add("hwmon3", "coretemp\n", "48000\n");
  EXPECT_EQ(system::processor_celsius(sensors.path()), 61.5);
}

}  // namespace
}  // namespace dc::test
