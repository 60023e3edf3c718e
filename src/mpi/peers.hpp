/// Every call of MPI that moves data.
#pragma once

#include <dotcompute/detail/query_plan.hpp>

#include <mpi.h>

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace dc::detail {

/// A duplicate of the application's communicator, on which an error of MPI ends the job.
class Peers final : public Ranks {
 public:
  template <class Byte>
  struct Message {
    int peer;
    std::span<Byte> bytes;
  };

  explicit Peers(MPI_Comm original);
  Peers(const Peers&) = delete;
  Peers& operator=(const Peers&) = delete;
  ~Peers() override;

  int size() const override { return size_; }
  int rank() const { return rank_; }
  int local_size() const { return local_size_; }
  int local_rank() const { return local_rank_; }

  /// For an array that all ranks are making.
  std::uint64_t new_number() const { return ++arrays_; }

  /// Each collective operation starts with this, so that ranks which have parted ways meet here and none hangs. All
  /// throw `ArgumentError` unless all have the same `purpose`, which completes "rank 2 is at ...". It is repeated
  /// after a step that can throw on one rank alone, such as an allocation.
  void agree(const std::string& purpose) const;

  /// The number of each rank.
  std::vector<Index> all_of(Index own) const;
  /// Between two ranks, messages pair up in their order. They may be of any size, and to the rank itself.
  void exchange(std::span<const Message<const std::byte>> out, std::span<const Message<std::byte>> in) const;
  void share(const std::string& purpose, std::span<const std::byte> own,
             const std::function<std::byte*(std::size_t)>& room) const override;

 private:
  void share_agreed(std::span<const std::byte> own, const std::function<std::byte*(std::size_t)>& room) const;

  MPI_Comm ranks_ = MPI_COMM_NULL;
  int size_ = 0;
  int rank_ = 0;
  int local_size_ = 0;
  int local_rank_ = 0;
  mutable std::uint64_t arrays_ = 0;
};

/// Whether MPI has been started, and not yet ended.
bool is_mpi_running();

}  // namespace dc::detail
