/// Parts of the CPU back end that a test cannot steer through the public API.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <memory>
#include <string>

#include "cpu/line.hpp"
#include "cpu/memory.hpp"
#include "cpu/shares.hpp"
#include "support/process.hpp"

namespace dc::cpu {
namespace {

constexpr std::uint64_t kMebibyte = 1 << 20;

std::string mebibytes(std::uint64_t count) { return std::to_string(count * kMebibyte) + "\n"; }

class CpuMemory : public ::testing::Test {
 protected:
  CpuMemory() { root.write("proc/meminfo", "MemFree: 1 kB\nMemAvailable:   512000 kB\n"); }

  test::TemporaryFolder root;
};

TEST_F(CpuMemory, IsTheMachinesWithoutALimit) {
  const std::uint64_t machine = MemoryBudget{root.path()}.total();
  root.write("proc/self/cgroup", "0::/\n");
  root.write("proc/self/mountinfo", "30 20 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n");
  root.write("sys/fs/cgroup/memory.max", "max\n");
  const MemoryBudget budget{root.path()};
  EXPECT_EQ(budget.total(), machine);
  EXPECT_EQ(budget.available(), 500 * kMebibyte);
}

TEST_F(CpuMemory, IsWhatTheTightestControlGroupLeavesWithCachedFilesCountedAsFree) {
  root.write("proc/self/cgroup", "0::/pod/box\n");
  root.write("proc/self/mountinfo", "30 20 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n");
  root.write("sys/fs/cgroup/pod/box/memory.max", mebibytes(200));
  root.write("sys/fs/cgroup/pod/box/memory.current", mebibytes(100));
  root.write("sys/fs/cgroup/pod/box/memory.stat", "inactive_file " + mebibytes(20) + "active_file " + mebibytes(10));
  root.write("sys/fs/cgroup/pod/memory.max", mebibytes(400));
  const MemoryBudget budget{root.path()};
  EXPECT_EQ(budget.total(), 200 * kMebibyte);
  EXPECT_EQ(budget.available(), 130 * kMebibyte);
  root.write("sys/fs/cgroup/pod/memory.current", mebibytes(390));
  EXPECT_EQ(budget.available(), 10 * kMebibyte);
}

TEST_F(CpuMemory, FindsAContainersGroupOfTheFirstVersion) {
  root.write("proc/self/cgroup", "5:cpu,cpuacct:/docker/a\n4:memory:/docker/a\n0::/\n");
  root.write("proc/self/mountinfo",
             "31 20 0:27 /docker/a /sys/fs/cgroup/cpu ro - cgroup cgroup rw,cpu,cpuacct\n"
             "32 20 0:28 /docker/a /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", mebibytes(300));
  root.write("sys/fs/cgroup/memory/memory.usage_in_bytes", mebibytes(100));
  root.write("sys/fs/cgroup/memory/memory.stat", "active_file 1\ntotal_active_file " + mebibytes(5));
  const MemoryBudget budget{root.path()};
  EXPECT_EQ(budget.total(), 300 * kMebibyte);
  EXPECT_EQ(budget.available(), 205 * kMebibyte);
}

TEST(CpuLine, ServesQueuesByPriorityAndEqualsInTurn) {
  char names[] = "LabH";
  Line::Place places[] = {Line::Place{DC_PRIORITY_LOW}, Line::Place{DC_PRIORITY_NORMAL},
                          Line::Place{DC_PRIORITY_NORMAL}, Line::Place{DC_PRIORITY_HIGH}};
  Line line;
  // The line only hands these back.
  for (const int i : {0, 1, 1, 2, 3})
    line.join(places[i], {std::shared_ptr<void>{}, reinterpret_cast<Queue*>(&names[i])});
  EXPECT_TRUE(line.has_higher(places[1]));
  EXPECT_FALSE(line.has_equal_or_higher(places[3]));
  std::string order;
  for (int i = 0; i < 5; ++i) order += *reinterpret_cast<char*>(line.serve().get());
  EXPECT_EQ(order, "HabaL");
  EXPECT_FALSE(line.has_other(places[0]));
}

TEST(CpuShares, StartEachThreadInItsOwnPartAndLetOneDoAll) {
  Shares shares{4};
  EXPECT_FALSE(shares.enter());
  shares.open(10, 1);
  ASSERT_TRUE(shares.enter());
  Shares::Visit visit{2};
  std::vector<std::int64_t> order;
  for (Shares::Batch batch = shares.take(visit, 100); batch.count != 0; batch = shares.take(visit, 100)) {
    for (std::int64_t i = 0; i < batch.count; ++i) order.push_back(batch.first + i);
  }
  EXPECT_THAT(order, ::testing::ElementsAre(5, 6, 7, 8, 9, 0, 1, 2, 3, 4));
  EXPECT_FALSE(shares.enter());
  EXPECT_TRUE(shares.leave());
}

TEST(CpuShares, AreFinishedByTheLastToLeaveOnceAllIsTaken) {
  Shares shares{4};
  shares.open(3, 3);
  Shares::Visit visit{1};
  ASSERT_TRUE(shares.enter());
  EXPECT_EQ(shares.take(visit, 2).count, 2);
  EXPECT_FALSE(shares.leave());
  ASSERT_TRUE(shares.enter() && shares.enter());
  EXPECT_EQ(shares.take(visit, 2).count, 1);
  EXPECT_FALSE(shares.leave());
  EXPECT_TRUE(shares.leave());
}

}  // namespace
}  // namespace dc::cpu
