/// Moves the elements of partitioned arrays. They pass through the host, so MPI need not know of devices.
#include <dotcompute/error.hpp>
#include <dotcompute/mpi.hpp>
#include <dotcompute/transfer.hpp>

#include <numeric>

#include "mpi/partition.hpp"
#include "mpi/peers.hpp"
#include "runtime/text.hpp"

namespace dc::detail {
namespace {

using Outgoing = std::vector<Peers::Message<const std::byte>>;
using Incoming = std::vector<Peers::Message<std::byte>>;

void check_root(std::string_view operation, int root, const Peers& peers) {
  if (root >= 0 && root < peers.size()) return;
  throw ArgumentError{text(operation, ": the root is ", root, ", but the ranks go from 0 to ", peers.size() - 1)};
}

/// A message for each rank, of its part of the whole array.
template <class Byte>
std::vector<Peers::Message<Byte>> each_part(const Partition& partition, Byte* all) {
  std::vector<Peers::Message<Byte>> messages(partition.peers->size());
  for (int rank = 0; rank < std::ssize(messages); ++rank) {
    messages[rank] = {
        rank,
        {all + partition.bounds[rank] * partition.element_size, partition.count_of(rank) * partition.element_size}};
  }
  return messages;
}

}  // namespace

Parts::Parts(const Queue& queue, std::shared_ptr<const Partition> partition) : partition_(std::move(partition)) {
  const Index count = partition_->count_of(partition_->peers->rank()) + 2 * partition_->halo;
  memory_ = queue.buffer<std::byte>(count * partition_->element_size).region();
}

Parts::Parts(const Queue& queue, const mpi::Communicator& ranks, Index count, std::size_t element_size,
             const mpi::PartitionOptions& options) {
  ranks.peers()->agree(text("a partition of ", count, " ", describe(element_size, options)));
  *this = {queue, std::make_shared<Partition>("partition", ranks.peers(), count, element_size, options)};
}

Parts Parts::scatter(const Queue& queue, const mpi::Communicator& ranks, std::span<const std::byte> all,
                     std::size_t element_size, const mpi::PartitionOptions& options, int root) {
  const Peers& peers = *ranks.peers();
  peers.agree(text("a scatter from rank ", root, " of ", describe(element_size, options)));
  check_root("scatter", root, peers);
  const Index count = peers.all_of(static_cast<Index>(all.size() / element_size))[root];
  const Parts parts{queue, std::make_shared<Partition>("scatter", ranks.peers(), count, element_size, options)};
  {
    const HostView<std::byte> own = View<std::byte>{parts.local()}.write();
    peers.agree("the transfer of a scatter");
    peers.exchange(peers.rank() == root ? each_part(*parts.partition_, all.data()) : Outgoing{}, Incoming{{root, own}});
  }
  if (options.halo != 0) parts.exchange_halos(queue);
  return parts;
}

Parts Parts::concatenate(const Queue& queue, const mpi::Communicator& ranks, const Region& own,
                         std::size_t element_size, const mpi::PartitionOptions& options) {
  const Peers& peers = *ranks.peers();
  peers.agree(text("a concatenation of ", describe(element_size, options)));
  if (!options.counts.empty()) throw ArgumentError{"concatenate: the buffers give the counts; leave `counts` empty"};
  mpi::PartitionOptions found = options;
  found.counts = peers.all_of(static_cast<Index>(own.size / element_size));
  const Index count = std::reduce(found.counts.begin(), found.counts.end());
  for (int rank = 0; rank < peers.size() && options.step > 1; ++rank) {
    if (found.counts[rank] % options.step != 0) {
      throw ArgumentError{text("concatenate: rank ", rank, " has ", counted(found.counts[rank], "element"),
                               ", which is no whole number of steps of ", options.step)};
    }
    found.counts[rank] /= options.step;
  }
  const Parts parts{queue, std::make_shared<Partition>("concatenate", ranks.peers(), count, element_size, found)};
  copy_bytes(queue, own, parts.local(), element_size);
  if (options.halo != 0) parts.exchange_halos(queue);
  return parts;
}

Index Parts::size() const { return partition_->size(); }

Index Parts::halo() const { return partition_->halo; }

Index Parts::offset() const { return partition_->bounds[partition_->peers->rank()]; }

Region Parts::local() const {
  return memory_.slice(partition_->halo, partition_->count_of(partition_->peers->rank()), partition_->element_size);
}

void Parts::exchange_halos(const Queue& queue) const {
  const Partition& partition = *partition_;
  const auto bytes_of = [&](const Partition::Piece& piece) {
    return View<std::byte>{memory_.slice(piece.first, piece.count, partition.element_size)};
  };
  std::vector<HostView<const std::byte>> edges;
  Outgoing out;
  for (const Partition::Piece& piece : partition.sent) queue.prefetch_to_host(bytes_of(piece));
  for (const Partition::Piece& piece : partition.sent) {
    edges.push_back(bytes_of(piece).read());
    out.push_back({piece.peer, edges.back()});
  }
  // Writing into a view of the halos would first fetch what they hold.
  std::vector<std::byte> arrived(2 * partition.halo * partition.element_size);
  Incoming in;
  std::size_t used = 0;
  for (const Partition::Piece& piece : partition.received) {
    in.push_back({piece.peer, std::span{arrived}.subspan(used, piece.count * partition.element_size)});
    used += in.back().bytes.size();
  }
  partition.peers->agree("an exchange of the halos of " + partition.name);
  partition.peers->exchange(out, in);
  for (std::size_t i = 0; i < in.size(); ++i) copy(queue, queue.buffer(in[i].bytes), bytes_of(partition.received[i]));
}

std::size_t Parts::gathered_size(std::optional<int> root) const {
  return !root || *root == partition_->peers->rank() ? size() : 0;
}

void Parts::gather_bytes(std::optional<int> root, std::byte* to) const {
  const Peers& peers = *partition_->peers;
  const HostView<const std::byte> own = View<const std::byte>{local()}.read();
  if (!root) return peers.share("an all_gather of " + partition_->name, own, [&](std::size_t) { return to; });
  peers.agree(text("a gather to rank ", *root, " of ", partition_->name));
  check_root("gather", *root, peers);
  peers.exchange(Outgoing{{*root, own}}, *root == peers.rank() ? each_part(*partition_, to) : Incoming{});
}

std::string Parts::common_name(std::initializer_list<const Parts*> columns) {
  const Partition& first = *std::data(columns)[0]->partition_;
  std::string names = first.name;
  for (std::size_t i = 1; i < columns.size(); ++i) {
    const Partition& other = *std::data(columns)[i]->partition_;
    names += " and " + other.name;
    if (other.peers != first.peers || other.bounds != first.bounds) {
      throw ArgumentError{text("query: column ", i + 1, " is not cut among the same ranks at the same places as ",
                               "column 1; partition them alike, or use zip")};
    }
  }
  return names;
}

std::shared_ptr<const Ranks> Parts::ranks() const { return partition_->peers; }

}  // namespace dc::detail
