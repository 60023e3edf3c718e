#include <dotcompute/error.hpp>
#include <dotcompute/mpi.hpp>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "mpi/peers.hpp"
#include "runtime/text.hpp"

namespace dc::mpi {

using detail::text;

Communicator::Communicator(MPI_Comm ranks) : peers_(std::make_shared<detail::Peers>(ranks)) {}

int Communicator::rank() const { return peers_->rank(); }
int Communicator::size() const { return peers_->size(); }
int Communicator::local_rank() const { return peers_->local_rank(); }
int Communicator::local_size() const { return peers_->local_size(); }

Device Communicator::device(const Runtime& runtime, std::string_view spec) const {
  Device best = runtime.device(spec);
  const std::vector<std::string> choices = detail::split(spec.empty() ? runtime.options().device : spec, ',');
  if (std::ranges::count(choices, best.info().id) != 0) return best;
  const std::string& backend = best.info().backend;
  const std::size_t count = runtime.backend(backend).device_count;
  std::vector<Device> alike;
  for (std::size_t index = 0; index < count; ++index) {
    try {
      const Device each = runtime.device(text(backend, ":", index));
      if (each.info().kind == best.info().kind && each.info().placement == best.info().placement) alike.push_back(each);
    } catch (const ArgumentError&) {  // NOLINT(bugprone-empty-catch): it takes none of the options' targets.
    }
  }
  return alike[local_rank() % alike.size()];
}

void Communicator::barrier() const { peers_->agree("a barrier"); }

void Communicator::abort(std::string_view message) const {
  const bool is_running = detail::is_mpi_running();
  char machine[MPI_MAX_PROCESSOR_NAME] = "this machine";
  int length = 0;
  if (is_running) MPI_Get_processor_name(machine, &length);
  const std::string line = text("rank ", rank(), " of ", size(), " on ", machine, " has failed: ", message, "\n");
  std::fwrite(line.data(), 1, line.size(), stderr);
  std::fflush(nullptr);
  if (is_running) MPI_Abort(MPI_COMM_WORLD, 1);
  std::_Exit(1);
}

void run(const std::function<void(const Communicator&)>& program) {
  int has_ended = 0;
  MPI_Finalized(&has_ended);
  if (has_ended != 0) throw ArgumentError{"run: MPI has ended, and cannot be started twice in one process"};
  const bool starts = !detail::is_mpi_running();
  int level = 0;
  if (starts) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level);
  {
    const Communicator world{MPI_COMM_WORLD};
    try {
      program(world);
      world.peers()->agree("the end of the program");
    } catch (const std::exception& error) {
      world.abort(error.what());
    } catch (...) {
      world.abort("an exception that is no std::exception");
    }
  }
  if (starts) MPI_Finalize();
}

}  // namespace dc::mpi
