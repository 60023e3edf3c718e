#include "mpi/peers.hpp"

#include <dotcompute/error.hpp>

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "runtime/text.hpp"

namespace dc::detail {
namespace {

/// MPI counts in `int`.
constexpr std::size_t kMostMessageBytes = std::size_t{1} << 30;

/// FNV-1a, which is the same on every machine.
std::uint64_t fingerprint(std::string_view words) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char letter : words) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  return hash;
}

}  // namespace

bool is_mpi_running() {
  int has_started = 0;
  int has_ended = 0;
  MPI_Initialized(&has_started);
  MPI_Finalized(&has_ended);
  return has_started != 0 && has_ended == 0;
}

Peers::Peers(MPI_Comm original) {
  if (!is_mpi_running()) throw ArgumentError{"Communicator: MPI is not running; use dc::mpi::run, or call MPI_Init"};
  if (original == MPI_COMM_NULL) throw ArgumentError{"Communicator: the communicator is MPI_COMM_NULL"};
  if (MPI_Comm_dup(original, &ranks_) != MPI_SUCCESS) throw Error{"Communicator: MPI_Comm_dup has failed"};
  MPI_Comm_set_errhandler(ranks_, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_size(ranks_, &size_);
  MPI_Comm_rank(ranks_, &rank_);
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(ranks_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &machine);
  MPI_Comm_size(machine, &local_size_);
  MPI_Comm_rank(machine, &local_rank_);
  MPI_Comm_free(&machine);
}

Peers::~Peers() {
  if (is_mpi_running()) MPI_Comm_free(&ranks_);
}

void Peers::agree(const std::string& purpose) const {
  if (!is_mpi_running()) throw ArgumentError{text("MPI has ended before ", purpose)};
  const std::uint64_t own = fingerprint(purpose);
  std::uint64_t common[] = {own, ~own};
  MPI_Allreduce(MPI_IN_PLACE, common, 2, MPI_UINT64_T, MPI_BAND, ranks_);
  if (common[0] == ~common[1]) return;

  std::string all;
  share_agreed(std::as_bytes(std::span{purpose.c_str(), purpose.size() + 1}), [&](std::size_t bytes) {
    all.resize(bytes);
    return reinterpret_cast<std::byte*>(all.data());
  });
  const std::string_view first = std::string_view{all}.substr(0, all.find('\0'));
  std::string_view other = first;
  int rank = 0;
  for (; other == first; ++rank) other = &all[other.data() - all.data() + other.size() + 1];
  throw ArgumentError{text("rank 0 is at ", first, ", but rank ", rank, " is at ", other,
                           "; every rank must make the same collective calls, in the same order")};
}

std::vector<Index> Peers::all_of(Index own) const {
  std::vector<Index> all(size_);
  MPI_Allgather(&own, 1, MPI_INT64_T, all.data(), 1, MPI_INT64_T, ranks_);
  return all;
}

void Peers::exchange(std::span<const Message<const std::byte>> out, std::span<const Message<std::byte>> in) const {
  std::vector<MPI_Request> requests;
  const auto post = [&](const auto& messages, auto start) {
    for (const auto& [peer, bytes] : messages) {
      for (std::size_t done = 0; done < bytes.size(); done += kMostMessageBytes) {
        const auto length = static_cast<int>(std::min(bytes.size() - done, kMostMessageBytes));
        start(bytes.data() + done, length, MPI_BYTE, peer, 0, ranks_, &requests.emplace_back());
      }
    }
  };
  post(in, MPI_Irecv);
  post(out, MPI_Isend);
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

void Peers::share(const std::string& purpose, std::span<const std::byte> own,
                  const std::function<std::byte*(std::size_t)>& room) const {
  agree(purpose);
  share_agreed(own, [&](std::size_t bytes) {
    std::byte* to = room(bytes);
    agree("the transfer of " + purpose);
    return to;
  });
}

void Peers::share_agreed(std::span<const std::byte> own, const std::function<std::byte*(std::size_t)>& room) const {
  const std::vector<Index> lengths = all_of(std::ssize(own));
  const std::size_t total = std::reduce(lengths.begin(), lengths.end());
  std::byte* to = room(total);
  if (total == 0) return;
  if (total <= kMostMessageBytes) {
    const std::vector<int> counts(lengths.begin(), lengths.end());
    std::vector<int> places(size_);
    std::exclusive_scan(counts.begin(), counts.end(), places.begin(), 0);
    MPI_Allgatherv(own.data(), counts[rank_], MPI_BYTE, to, counts.data(), places.data(), MPI_BYTE, ranks_);
    return;
  }
  std::vector<Message<const std::byte>> out(size_);
  std::vector<Message<std::byte>> in(size_);
  for (int peer = 0; peer < size_; to += lengths[peer++]) {
    out[peer] = {peer, own};
    in[peer] = {peer, {to, to + lengths[peer]}};
  }
  exchange(out, in);
}

}  // namespace dc::detail
