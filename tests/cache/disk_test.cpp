#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <fstream>

#include "fixture.hpp"

namespace {

enum class Mishap { None, Killed, DiskFull };
Mishap mishap = Mishap::None;

}  // namespace

/// Takes the place of the C library's, and lets the mishap strike halfway through an entry.
[[gnu::visibility("default")]] ssize_t own_pwrite(int file, const void* bytes, size_t size, off_t at) __asm__("pwrite");

ssize_t own_pwrite(int file, const void* bytes, size_t size, off_t at) {
  const bool strikes = mishap != Mishap::None && size > 8 && std::memcmp(bytes, "DCCACHED", 8) == 0;
  const ssize_t written = syscall(SYS_pwrite64, file, bytes, strikes ? size / 2 : size, at);
  if (!strikes) return written;
  if (mishap == Mishap::Killed) raise(SIGKILL);
  errno = ENOSPC;
  return -1;
}

namespace dc::test {
namespace {

using namespace std::chrono_literals;
using Disk = CacheTest;

constexpr uid_t kStranger = 65534;

/// Makes this process obey permissions, even if it is root's.
bool obey_permissions() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  __user_cap_data_struct data[2]{};
  if (syscall(SYS_capget, &header, data) != 0) return false;
  data[0].effective &= ~(1U << CAP_DAC_OVERRIDE);
  return syscall(SYS_capset, &header, data) == 0;
}

void age(const fs::path& file, std::chrono::seconds time) {
  fs::last_write_time(file, fs::file_time_type::clock::now() - time);
}

std::ptrdiff_t files_in(const fs::path& folder) { return std::distance(fs::directory_iterator{folder}, {}); }

TEST_F(Disk, AHitStartsNoCompilerAndKeepsTheWarnings) {
  const std::string text = source("3", "#warning mind the gap");
  EXPECT_EQ(answer(fresh(), text), 3);
  const Runtime runtime = fresh();
  EXPECT_EQ(answer(runtime, text), 3);
  EXPECT_THAT(runtime.compile(text).log(), HasSubstr("mind the gap"));
  EXPECT_EQ(runtime.cache_statistics().disk_hits, 2U);
  EXPECT_EQ(runtime.cache_statistics().hit_rate(), 1);
  EXPECT_THAT(workers(), SizeIs(1));

  const DiskCacheInfo info = runtime.disk_cache();
  EXPECT_EQ(info.directory, cache());
  EXPECT_EQ(info.problem, "");
  EXPECT_EQ(info.entries, 2U);
  EXPECT_EQ(info.bytes, fs::file_size(entries().at(0)) + fs::file_size(entries().at(1)));
}

TEST_F(Disk, EightProcessesFillOneEmptyCache) {
  int gate[2];
  ASSERT_EQ(pipe(gate), 0);
  std::vector<pid_t> children(8);
  for (pid_t& child : children) {
    child = in_child([&] {
      close(gate[1]);
      char nothing = 0;
      bool is_right = read(gate[0], &nothing, 1) == 0;
      settings.cache.memory_entries = 0;
      const Runtime runtime = fresh();
      for (int i = 0; i < 60; ++i) is_right = is_right && answer(runtime, source(std::to_string(i % 3))) == i % 3;
      return is_right && runtime.cache_statistics().rejected == 0 && runtime.disk_cache().problem.empty();
    });
  }
  close(gate[0]);
  close(gate[1]);
  for (const pid_t child : children) EXPECT_EQ(status_of(child), 0);
  EXPECT_THAT(entries(), SizeIs(6));
  EXPECT_EQ(files_in(cache()), 6);
}

TEST_F(Disk, AWriterThatIsKilledLeavesNoEntryAndItsCopyIsSweptUp) {
  const int status = status_of(in_child([&] {
    mishap = Mishap::Killed;
    return is_on_disk(source("1"));
  }));
  ASSERT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
  ASSERT_EQ(files_in(cache()), 1);
  const fs::path copy = *fs::directory_iterator{cache()};
  EXPECT_GT(fs::file_size(copy), 0U);

  const Runtime runtime = fresh();
  EXPECT_EQ(answer(runtime, source("1")), 1);
  EXPECT_EQ(runtime.cache_statistics().rejected, 0U);
  EXPECT_TRUE(fs::exists(copy)) << "its writer might still be at work";
  age(copy, 1h);
  fresh().compile(source("2"));
  EXPECT_FALSE(fs::exists(copy));
}

TEST_F(Disk, ADamagedOrForeignEntryCostsOneRecompile) {
  fresh().compile(source("2"));
  const std::string other = contents(entries().at(0));
  fresh().clear_cache();
  settings.cache.memory_entries = 0;
  const Runtime runtime = fresh();
  runtime.compile(source("1"));
  const fs::path entry = entries().at(0);
  const std::string good = contents(entry);

  std::vector<std::string> bad{"", "text", good.substr(0, 40), good.substr(0, good.size() - 1), good + "x", other};
  // One in each field of both headers, and some in the rest.
  const std::size_t places[] = {0, 8, 15, 16, 24, 32, 40, 44, 47, 48, 55, 56, 64, good.size() / 2, good.size() - 1};
  for (const std::size_t place : places) (bad.emplace_back(good))[place] ^= 4;
  for (std::size_t i = 0; i < bad.size(); ++i) {
    std::ofstream{entry, std::ios::binary} << bad[i];
    runtime.compile(source("1"));
    runtime.compile(source("1"));
    const CacheStatistics counted = runtime.cache_statistics();
    ASSERT_EQ(counted.rejected, i + 1);
    ASSERT_EQ(counted.misses, i + 2);
  }
  EXPECT_EQ(answer(runtime, source("1")), 1);
}

TEST_F(Disk, WhatIsNoFileInAnEntrysPlaceIsNotUsed) {
  fresh().compile(source("1"));
  const fs::path entry = entries().at(0);
  const fs::path elsewhere = folder.path() / "elsewhere";
  fs::rename(entry, elsewhere);
  fs::create_symlink(elsewhere, entry);
  EXPECT_FALSE(is_on_disk(source("1")));
  EXPECT_TRUE(fs::exists(elsewhere));
  fs::remove(entry);
  ASSERT_EQ(mkfifo(entry.c_str(), 0600), 0);
  EXPECT_FALSE(is_on_disk(source("1")));
  fs::remove(entry);
  fs::create_directory(entry);
  EXPECT_FALSE(is_on_disk(source("1")));
  EXPECT_EQ(files_in(cache()), 1);
}

TEST_F(Disk, TheLeastRecentlyUsedGivesWayToTheLimitOnCountOrSize) {
  for (const bool by_size : {false, true}) {
    settings.cache = {.memory_entries = 0, .directory = folder.path() / (by_size ? "size" : "count")};
    fresh().compile(source("1"));
    by_size ? settings.cache.disk_bytes = fs::file_size(entries().at(0))* 5 / 2 : settings.cache.disk_entries = 2;
    const Runtime runtime = fresh();
    for (const char* value : {"2", "1", "3"}) runtime.compile(source(value));
    EXPECT_THAT(entries(), SizeIs(2));
    EXPECT_TRUE(is_on_disk(source("1")));
    EXPECT_TRUE(is_on_disk(source("3")));
  }
}

TEST_F(Disk, AnEntryLargerThanTheWholeCacheIsNotWritten) {
  settings.cache.disk_bytes = 100;
  EXPECT_EQ(answer(fresh(), source("1")), 1);
  EXPECT_THAT(entries(), IsEmpty());
}

TEST_F(Disk, EntriesExpireUnlessTheyAreUsed) {
  settings.cache.max_age = 2h;
  fresh().compile(source("1"));
  const fs::path entry = entries().at(0);
  age(entry, 1h);
  EXPECT_TRUE(is_on_disk(source("1")));
  EXPECT_GT(fs::last_write_time(entry), fs::file_time_type::clock::now() - 30min);
  age(entry, 3h);
  EXPECT_FALSE(is_on_disk(source("1")));
  age(entry, 3h);
  fresh().compile(source("2"));
  EXPECT_FALSE(fs::exists(entry));

  settings.cache.max_age = {};
  age(entries().at(0), 24h * 1000);
  EXPECT_TRUE(is_on_disk(source("2")));
}

TEST_F(Disk, ClearingAndPruningSpareOtherFiles) {
  const std::string digits(32, 'a');
  std::vector<fs::path> others;
  for (const std::string& name : {std::string{"notes.dcentry"}, digits, digits + ".dcentry.bak", digits + "a.dcentry",
                                  "inner/" + digits + ".dcentry", digits + ".dcpart/file"}) {
    age(others.emplace_back(folder.write("cache/" + name, "mine")), 24h * 1000);
  }
  fs::permissions(cache(), fs::perms::owner_all);
  fs::create_symlink(others[0], cache() / (digits + ".dcentry"));
  others.push_back(cache() / (digits + ".dcentry"));
  settings.cache.disk_entries = 1;
  const Runtime runtime = fresh();
  EXPECT_EQ(answer(runtime, source("1")), 1);
  EXPECT_EQ(runtime.disk_cache().entries, 1U);
  runtime.clear_cache();
  EXPECT_EQ(runtime.disk_cache().entries, 0U);
  for (const fs::path& other : others) EXPECT_EQ(contents(other), "mine") << other;
}

TEST_F(Disk, IsPrivateWhateverTheUmask) {
  settings.cache.directory = folder.path() / "new/cache/";
  const mode_t usual = umask(0);
  fresh().compile(source("1"));
  umask(usual);
  EXPECT_EQ(fs::status(folder.path() / "new").permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(cache()).permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(entries().at(0)).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(Disk, WhatOthersCanWriteIsNotTrusted) {
  fresh().compile(source("1"));
  record_log();
  for (const fs::perms open : {fs::perms::group_write, fs::perms::others_write | fs::perms::sticky_bit}) {
    fs::permissions(cache(), fs::perms::owner_all | open);
    const Runtime runtime = fresh();
    EXPECT_EQ(answer(runtime, source("1")), 1);
    EXPECT_EQ(runtime.cache_statistics().disk_hits, 0U);
    EXPECT_THAT(runtime.disk_cache().problem, HasSubstr("other users can write to it"));
    runtime.clear_cache();
    EXPECT_THAT(entries(), SizeIs(1)) << "it is neither written nor cleared";
  }
  EXPECT_THAT(log, HasSubstr("cache: nothing is kept in '" + cache().string() + "': it is not trusted"));

  fs::permissions(cache(), fs::perms::owner_all | fs::perms::others_read | fs::perms::others_exec);
  EXPECT_TRUE(is_on_disk(source("1")));
  fs::permissions(entries().at(0), fs::perms::others_write, fs::perm_options::add);
  EXPECT_FALSE(is_on_disk(source("1")));
}

TEST_F(Disk, WhatOthersOwnIsNotTrusted) {
  fresh().compile(source("1"));
  if (chown(entries().at(0).c_str(), kStranger, -1) != 0) GTEST_SKIP() << "only root can give a file away";
  fresh().clear_cache();
  EXPECT_THAT(entries(), SizeIs(1));
  EXPECT_FALSE(is_on_disk(source("1")));

  ASSERT_EQ(chown(cache().c_str(), kStranger, -1), 0);
  EXPECT_FALSE(is_on_disk(source("1")));
  EXPECT_THAT(fresh().disk_cache().problem, HasSubstr("belongs to another user"));

  settings.cache.directory = cache() / "home/cache";
  EXPECT_FALSE(is_on_disk(source("1")));
  EXPECT_FALSE(fs::exists(cache().parent_path())) << "root leaves nothing in a user's home";
}

TEST_F(Disk, AReadOnlyFolderIsStillRead) {
  EXPECT_EQ(answer(fresh(), source("1")), 1);
  fs::permissions(cache(), fs::perms::owner_read | fs::perms::owner_exec);
  const pid_t child = in_child([&] {
    const Runtime runtime = fresh();
    return obey_permissions() && answer(runtime, source("1")) == 1 && runtime.cache_statistics().misses == 0 &&
           answer(runtime, source("2")) == 2 && runtime.disk_cache().problem.starts_with("it cannot be written");
  });
  EXPECT_EQ(status_of(child), 0);
  EXPECT_EQ(files_in(cache()), 2);
  fs::permissions(cache(), fs::perms::owner_all);
}

TEST_F(Disk, AFullDiskCostsNothingButTheEntry) {
  const Runtime runtime = fresh();
  mishap = Mishap::DiskFull;
  EXPECT_EQ(answer(runtime, source("1")), 1);
  mishap = Mishap::None;
  EXPECT_THAT(runtime.disk_cache().problem, HasSubstr("No space left"));
  EXPECT_EQ(files_in(cache()), 0);
  runtime.compile(source("2"));
  EXPECT_EQ(runtime.disk_cache().problem, "");
}

TEST_F(Disk, ALimitOnFileSizeRaisesNoSignal) {
  const pid_t child = in_child([&] {
    const rlimit small{1000, 1000};
    return setrlimit(RLIMIT_FSIZE, &small) == 0 && !is_on_disk(source("1"));
  });
  EXPECT_EQ(status_of(child), 0);
}

TEST_F(Disk, AFolderThatCannotBeHadIsExplained) {
  for (const std::string& path : {folder.write("file", ""), folder.write("file", "") + "/cache"}) {
    settings.cache.directory = path;
    const Runtime runtime = fresh();
    EXPECT_EQ(answer(runtime, source("1")), 1);
    EXPECT_THAT(runtime.disk_cache().problem, HasSubstr("Not a directory"));
  }
}

TEST_F(Disk, AFolderThatIsDeletedComesBack) {
  const Runtime runtime = fresh();
  runtime.compile(source("1"));
  fs::remove_all(cache());
  runtime.compile(source("2"));
  EXPECT_TRUE(is_on_disk(source("2")));
}

}  // namespace
}  // namespace dc::test
