#include "pipeline/gates.hpp"

namespace dc::detail {

void Turnstiles::add() {
  const std::lock_guard lock{mutex_};
  all_.push_back({tickets_, {}});
}

std::uint64_t Turnstiles::take_ticket() {
  const std::lock_guard lock{mutex_};
  return tickets_++;
}

bool Turnstiles::enter(std::size_t turnstile, std::uint64_t ticket, const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  return moved_.wait(lock, stop, [&] { return all_[turnstile].next == ticket; });
}

void Turnstiles::Turnstile::leave(std::uint64_t ticket) {
  if (ticket >= next) passed.insert(ticket);
  while (passed.erase(next) != 0) ++next;
}

void Turnstiles::leave(std::size_t turnstile, std::uint64_t ticket) {
  const std::lock_guard lock{mutex_};
  all_[turnstile].leave(ticket);
  moved_.notify_all();
}

void Turnstiles::leave_all(std::uint64_t ticket) {
  const std::lock_guard lock{mutex_};
  for (Turnstile& turnstile : all_) turnstile.leave(ticket);
  moved_.notify_all();
}

bool Places::take(std::uint64_t ticket, const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  const auto own = waiting_.insert(ticket);
  const bool is_taken = changed_.wait(lock, stop, [&] { return free_ != 0 && own == waiting_.begin(); });
  waiting_.erase(own);
  free_ -= is_taken ? 1 : 0;
  changed_.notify_all();
  return is_taken;
}

void Places::give_back() {
  const std::lock_guard lock{mutex_};
  ++free_;
  changed_.notify_all();
}

}  // namespace dc::detail
