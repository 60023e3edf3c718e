#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "kernels.dc.hpp"
#include "mpi/fixture.hpp"
#include "support/discrete.hpp"

namespace dc::test {
namespace {

class Arrays : public DeviceTest {};
DC_TEST_ON_RANKS(Arrays);

std::vector<unsigned> numbered(Index count) {
  std::vector<unsigned> values(count);
  std::iota(values.begin(), values.end(), 1);
  return values;
}

/// `count` of the elements from `first` on, which may lie beyond the ends.
std::vector<unsigned> window(const std::vector<unsigned>& all, Index first, Index count, bool periodic) {
  const Index size = std::ssize(all);
  std::vector<unsigned> values(count);
  for (Index i = 0; i < count && size != 0; ++i) {
    const Index place = periodic ? (first + i + size) % size : first + i;
    if (place >= 0 && place < size) values[i] = all[place];
  }
  return values;
}

TEST_P(Arrays, ScatterAndGatherGiveTheArrayBack) {
  const int root = world->size() - 1;
  for (const Index steps : {0, 1, 3, 10, 100'003}) {
    for (const std::vector<Index>& counts : cuts(steps)) {
      const std::vector<unsigned> all = numbered(steps * 3);
      const std::vector<unsigned> on_root = world->rank() == root ? all : std::vector<unsigned>{};
      const auto array = mpi::scatter(queue(), *world, on_root, {.step = 3, .counts = counts}, root);
      const Index even = steps / world->size() + (world->rank() < steps % world->size() ? 1 : 0);
      const Index own = 3 * (counts.empty() ? even : counts[world->rank()]);
      EXPECT_EQ(array.size(), all.size());
      EXPECT_EQ(array.local().to_vector(), window(all, array.offset(), own, false));
      EXPECT_EQ(mpi::gather(array, root), on_root);
      EXPECT_EQ(mpi::all_gather(array), all);
    }
  }
}

TEST_P(Arrays, HalosReachPastShortAndEmptyParts) {
  const std::vector<unsigned> all = numbered(14);
  for (const std::vector<Index>& counts : cuts(7)) {
    for (const Index halo : {1, 3, 7}) {
      for (const bool periodic : {false, true}) {
        const auto array = mpi::scatter(queue(), *world, all, {2, halo, periodic, counts});
        const auto length = static_cast<Index>(array.local().size()) + 4 * halo;
        EXPECT_EQ(array.halo_size(), 2 * halo);
        EXPECT_EQ(array.with_halos().to_vector(), window(all, array.offset() - 2 * halo, length, periodic));
      }
    }
  }
}

TEST_P(Arrays, AStencilMatchesOneProcess) {
  for (const bool periodic : {false, true}) {
    std::vector<unsigned> expected = numbered(41);
    for (int round = 0; round < 9; ++round) {
      const std::vector<unsigned> v = window(expected, -2, 45, periodic);
      for (int i = 0; i < 41; ++i) expected[i] = v[i] + 3 * v[i + 1] + 5 * v[i + 2] + 7 * v[i + 3] + 11 * v[i + 4];
    }
    for (const std::vector<Index>& counts : cuts(41)) {
      const mpi::PartitionOptions options{.halo = 2, .periodic = periodic, .counts = counts};
      auto now = mpi::scatter(queue(), *world, numbered(41), options);
      auto next = mpi::partition<unsigned>(queue(), *world, 41, options);
      for (int round = 0; round < 9; ++round) {
        queue().launch(kernels::mix, Grid{next.local().size()}, now.with_halos(), next.local());
        mpi::exchange_halos(queue(), next);
        std::swap(now, next);
      }
      EXPECT_EQ(mpi::all_gather(now), expected);
    }
  }
}

TEST_P(Arrays, TheHalosAtTheEndsKeepBoundaryValues) {
  auto array = mpi::partition<int>(queue(), *world, 8, {.halo = 1});
  fill(queue(), array.with_halos(), -1);
  fill(queue(), array.local(), world->rank());
  mpi::exchange_halos(queue(), array);
  const std::vector<int> values = array.with_halos().to_vector();
  EXPECT_EQ(values.front(), world->rank() - 1);
  EXPECT_EQ(values.back(), world->rank() + 1 < world->size() ? world->rank() + 1 : -1);
}

TEST_P(Arrays, ConcatenationTakesWhatEachRankHas) {
  std::vector<bool> expected;
  for (int rank = 0; rank < world->size(); ++rank) expected.insert(expected.end(), rank, rank % 2 == 1);
  Buffer<bool> own = runtime().buffer<bool>(world->rank());
  fill(queue(), own, world->rank() % 2 == 1);
  const auto array = mpi::concatenate(queue(), *world, own);
  EXPECT_EQ(array.offset(), world->rank() * (world->rank() - 1) / 2);
  EXPECT_EQ(mpi::all_gather(array), expected);
}

TEST_P(Arrays, EveryRankRefusesBadOptions) {
  const auto scattering = [&](const mpi::PartitionOptions& options, int root = 0) {
    return [=, this] { mpi::scatter(queue(), *world, numbered(world->rank() == 0 ? 10 : 0), options, root); };
  };
  EXPECT_THAT(scattering({.step = 0}), refuses("scatter: the step is 0"));
  EXPECT_THAT(scattering({.step = 4}), refuses("10 elements are no whole number of steps of 4"));
  EXPECT_THAT(scattering({.halo = -1}), refuses("the halo is -1"));
  EXPECT_THAT(scattering({.halo = 11, .periodic = true}), refuses("longer than the array"));
  EXPECT_THAT(scattering({.counts = {2, 2, 2, 2, 2}}), refuses("`counts` has 5 numbers"));
  EXPECT_THAT(scattering({.counts = std::vector<Index>(world->size(), 1)}), refuses("do not divide up 10 steps"));
  EXPECT_THAT(scattering({}, 9), refuses("the root is 9"));
  EXPECT_THAT([&] { mpi::partition<int>(queue(), *world, -1); }, refuses("partition: the count is -1"));
  EXPECT_THAT([&] { mpi::concatenate(queue(), *world, runtime().buffer<int>(3), {.step = 2}); },
              refuses("rank 0 has 3 elements"));
}

TEST_P(Arrays, RanksAtDifferentCallsAreToldSoAndCanGoOn) {
  if (world->size() == 1) GTEST_SKIP() << "one rank agrees with itself";
  const auto array = mpi::scatter(queue(), *world, numbered(5));
  const bool is_last = world->rank() + 1 == world->size();
  EXPECT_THAT([&] { is_last ? world->barrier() : void(mpi::gather(array)); },
              refuses("rank 0 is at a gather to rank 0 of array ",
                      ", but rank " + std::to_string(world->size() - 1) + " is at a barrier"));
  EXPECT_THAT([&] { mpi::partition<int>(queue(), *world, is_last ? 9 : 8); }, refuses("of 8 ", "of 9 "));
  const auto twin = mpi::scatter(queue(), *world, numbered(5));
  EXPECT_THAT([&] { mpi::all_gather(is_last ? twin : array); }, refuses("the same collective calls"));
  EXPECT_EQ(mpi::all_gather(array), numbered(5));
}

TEST(Ranks, TakeTheDevicesOfAMachineInTurn) {
  const Runtime runtime{options()};
  // two_machines.sh deals the ranks out in turn.
  const int machines = std::getenv("DOTCOMPUTE_TEST_TWO_MACHINES") != nullptr ? 2 : 1;
  const int local_rank = world->rank() / machines;
  EXPECT_EQ(world->local_size(), world->size() / machines);
  EXPECT_EQ(world->local_rank(), local_rank);
  EXPECT_EQ(world->device(runtime, "discrete").info().id, "discrete:" + std::to_string(local_rank % 2));
  EXPECT_EQ(world->device(runtime, "discrete:1").info().id, "discrete:1");
  EXPECT_EQ(world->device(runtime, "abacus:0,discrete"), world->device(runtime, "discrete"));
  EXPECT_EQ(world->device(runtime, "cpu").info().id, "cpu:0");
}

TEST(Ranks, OneThatHasNoMemoryAndGoesOnHangsNone) {
  if (world->size() == 1) GTEST_SKIP() << "no other rank waits";
  const bool is_last = world->rank() + 1 == world->size();
  const WithDiscrete small{{.memory_bytes = is_last ? 1 << 16 : kDiscreteMemory}};
  const Queue queue = Runtime{options()}.device("discrete").queue();
  const auto scatter_or_go_on = [&] {
    try {
      mpi::scatter(queue, *world, numbered(1 << 20));
    } catch (const OutOfMemoryError&) {
      world->barrier();
    }
  };
  EXPECT_THAT(scatter_or_go_on, refuses("rank 0 is at the transfer of a scatter", "is at a barrier"));
  EXPECT_EQ(mpi::all_gather(mpi::scatter(queue, *world, numbered(5))), numbered(5));
}

TEST(Ranks, OnlyHalosLeaveTheDevice) {
  const Queue queue = Runtime{options()}.device("discrete").queue();
  auto array = mpi::partition<int>(queue, *world, 100'000, {.halo = 2, .periodic = true});
  fill(queue, array.with_halos(), 1);
  const DiscreteCounters before = discrete_counters();
  mpi::exchange_halos(queue, array);
  queue.wait();
  EXPECT_EQ(discrete_counters().downloaded - before.downloaded, 4 * sizeof(int));
  EXPECT_EQ(discrete_counters().uploaded - before.uploaded, 4 * sizeof(int));
}

TEST(Ranks, PartsMayBeLongerThanMpiCanCount) {
  if (std::getenv("DOTCOMPUTE_TEST_LARGE") == nullptr) GTEST_SKIP() << "it takes 2 GiB a rank, and 4 more";
  const Queue queue = Runtime{options()}.device("cpu").queue();
  std::vector<Index> counts(world->size(), 3);
  counts.back() = (Index{1} << 29) + 5;
  const Index count = std::reduce(counts.begin(), counts.end());
  const auto is_whole = [&](const std::vector<unsigned>& values) {
    unsigned next = 0;
    return std::ssize(values) == count && std::ranges::all_of(values, [&](unsigned value) { return value == ++next; });
  };
  const auto array = mpi::scatter(queue, *world, numbered(world->rank() == 0 ? count : 0), {.counts = counts});
  EXPECT_EQ(is_whole(mpi::gather(array)), world->rank() == 0);
  EXPECT_TRUE(is_whole(mpi::all_gather(array)));
}

TEST(Ranks, TheApplicationsOwnCommunicatorsWork) {
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, world->rank() % 2, 0, &half);
  const mpi::Communicator ranks{half};
  MPI_Comm_free(&half);
  const std::vector<unsigned> all = numbered(5 + world->rank() % 2);
  EXPECT_EQ(mpi::all_gather(mpi::scatter(Runtime{options()}.device("cpu").queue(), ranks, all)), all);
  EXPECT_THAT([] { mpi::Communicator{MPI_COMM_NULL}; }, refuses("MPI_COMM_NULL"));
}

}  // namespace
}  // namespace dc::test
