/// Several processes, on one machine or many. This is a library of its own: link dotcompute::mpi.
///
/// What is marked as collective must be called by every rank, in the same order, and by one thread of a rank at a time.
/// Ranks that are found at different calls of one communicator all throw `ArgumentError`.
#pragma once

#include <dotcompute/buffer.hpp>
#include <dotcompute/query.hpp>
#include <dotcompute/queue.hpp>
#include <dotcompute/runtime.hpp>

#include <mpi.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace dc {
namespace detail {
class Peers;
class Partition;
}  // namespace detail

namespace mpi {

/// The ranks that work together. Copies are the same.
class Communicator {
 public:
  /// Collective, for an application that starts MPI itself. Messages go through a duplicate of `ranks`.
  explicit Communicator(MPI_Comm ranks);
  Communicator(const Communicator&) = default;
  Communicator& operator=(const Communicator&) = default;

  int rank() const;
  int size() const;
  /// Among the ranks on this machine.
  int local_rank() const;
  int local_size() const;

  /// As `Runtime::device`, but the ranks of a machine take the devices that are like that one in turn. A spec that
  /// names one device, such as "cuda:1", gives that.
  Device device(const Runtime& runtime, std::string_view spec = {}) const;

  /// Collective. Returns once every rank has called it.
  void barrier() const;
  /// Prints the message with this rank's number and machine, and ends all ranks with the status 1.
  [[noreturn]] void abort(std::string_view message) const;

  /// For the library's own use.
  const std::shared_ptr<const detail::Peers>& peers() const { return peers_; }

 private:
  std::shared_ptr<const detail::Peers> peers_;
};

/// Calls `program` with all ranks of the job, and starts and ends MPI unless that is running. An exception that leaves
/// `program` on any rank ends the job with its message.
void run(const std::function<void(const Communicator&)>& program);

struct PartitionOptions {
  /// The elements that stay together, such as a row of a matrix.
  Index step = 1;
  /// How many steps of its neighbours' elements a rank keeps a copy of, on either side.
  Index halo = 0;
  /// Whether the halos at the two ends come from the other end. Otherwise they keep what they hold, at first zeros.
  bool periodic = false;
  /// The steps of each rank. Empty for even shares, of which the first may be one step longer.
  std::vector<Index> counts{};
};

}  // namespace mpi

namespace detail {

/// A `Partitioned` without its type.
class Parts {
 public:
  /// Zeros.
  Parts(const Queue& queue, const mpi::Communicator& ranks, Index count, std::size_t element_size,
        const mpi::PartitionOptions& options);
  static Parts scatter(const Queue& queue, const mpi::Communicator& ranks, std::span<const std::byte> all,
                       std::size_t element_size, const mpi::PartitionOptions& options, int root);
  static Parts concatenate(const Queue& queue, const mpi::Communicator& ranks, const Region& own,
                           std::size_t element_size, const mpi::PartitionOptions& options);

  Index size() const;
  Index offset() const;
  Index halo() const;
  Region local() const;
  const Region& with_halos() const { return memory_; }

  void exchange_halos(const Queue& queue) const;
  /// Without a root, to every rank.
  template <class T>
  std::vector<T> gather(std::optional<int> root) const {
    return filled_vector<T>(gathered_size(root), [&](void* to) { gather_bytes(root, static_cast<std::byte*>(to)); });
  }
  std::shared_ptr<const Ranks> ranks() const;
  /// Of columns, which must be cut alike.
  static std::string common_name(std::initializer_list<const Parts*> columns);

 private:
  Parts(const Queue& queue, std::shared_ptr<const Partition> partition);
  std::size_t gathered_size(std::optional<int> root) const;
  void gather_bytes(std::optional<int> root, std::byte* to) const;

  std::shared_ptr<const Partition> partition_;
  Region memory_;
};

}  // namespace detail

namespace mpi {

/// An array of which each rank holds one run, in the order of the ranks. Copies share the elements, and a const one is
/// read-only.
template <Element T>
class Partitioned {
 public:
  using value_type = T;

  /// Of the whole array.
  std::size_t size() const { return parts_.size(); }
  /// Where this rank's elements start in it.
  Index offset() const { return parts_.offset(); }
  /// The elements of each halo.
  Index halo_size() const { return parts_.halo(); }

  /// This rank's elements, which may be none.
  View<T> local() { return View<T>{parts_.local()}; }
  View<const T> local() const { return View<const T>{parts_.local()}; }
  /// The same between their two halos.
  View<T> with_halos() { return View<T>{parts_.with_halos()}; }
  View<const T> with_halos() const { return View<const T>{parts_.with_halos()}; }

  /// For the library's own use.
  explicit Partitioned(detail::Parts parts) : parts_(std::move(parts)) {}
  const detail::Parts& parts() const { return parts_; }

 private:
  detail::Parts parts_;
};

// All that follows is collective, and waits.

/// `count` zeros.
template <Element T>
Partitioned<T> partition(const Queue& queue, const Communicator& ranks, detail::Integer count,
                         const PartitionOptions& options = {}) {
  return Partitioned<T>{{queue, ranks, count.value, sizeof(T), options}};
}

/// A copy of the elements that `root` passes, with its halos filled. The other ranks' `all` is not read.
template <HostRange Range>
auto scatter(const Queue& queue, const Communicator& ranks, Range&& all, const PartitionOptions& options = {},
             int root = 0) {
  using T = std::remove_const_t<detail::HostElement<Range>>;
  return Partitioned<T>{
      detail::Parts::scatter(queue, ranks, std::as_bytes(detail::host_span(all)), sizeof(T), options, root)};
}

/// A copy of what each rank has, one after the other, with its halos filled. `options.counts` must be empty.
template <Sequence Own>
auto concatenate(const Queue& queue, const Communicator& ranks, const Own& own, const PartitionOptions& options = {}) {
  using T = detail::InputValue<Own>;
  const View<const T> used = View<const T>{detail::input_of(own).elements}.slice(0, own.size());
  return Partitioned<T>{detail::Parts::concatenate(queue, ranks, used.region(), sizeof(T), options)};
}

/// Fills each halo from the ranks that own those elements. Only they leave the device.
template <Element T>
void exchange_halos(const Queue& queue, Partitioned<T>& array) {
  array.parts().exchange_halos(queue);
}

/// The whole array on `root`, and nothing on the others.
template <Element T>
std::vector<T> gather(const Partitioned<T>& array, int root = 0) {
  return array.parts().template gather<T>(root);
}
template <Element T>
std::vector<T> all_gather(const Partitioned<T>& array) {
  return array.parts().template gather<T>(std::nullopt);
}

}  // namespace mpi

/// The rows of the whole array, or of several that are cut alike. Each rank works on its own. Asking for a result is
/// collective and waits, and gives every rank what one process would get.
template <Element First, Element... More>
auto query(const Recorder& work, const mpi::Partitioned<First>& first, const mpi::Partitioned<More>&... more) {
  const std::string name = detail::Parts::common_name({&first.parts(), &more.parts()...});
  const auto own = query(work, first.local(), more.local()...);
  return std::remove_const_t<decltype(own)>{own.plan().spread(first.parts().ranks(), name)};
}

}  // namespace dc
