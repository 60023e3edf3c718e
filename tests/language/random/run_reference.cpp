#include "language/random/run_reference.hpp"

#include <ucontext.h>

#include <algorithm>
#include <map>
#include <memory>
#include <ranges>
#include <span>
#include <stdexcept>
#include <vector>

#include "language/host_grid.hpp"

namespace dc::test {
namespace {

using reference::Meeting;
using reference::Offer;

constexpr std::size_t kStackBytes = 64 * 1024;
constexpr Index kLanes = 32;

enum class State : std::uint8_t { Returned, Ready, AtSubgroup, AtGroup };

struct Item {
  State state = State::Returned;  ///< Also of one beyond the end of the group or the grid.
  Context context;
  std::vector<int> place;
  unsigned long long bits = 0;
  ucontext_t fiber{};
};

class Fibers final : public reference::Scheduler {
 public:
  Fibers(reference::Entry* entry, const reference::Arguments& arguments, Index group_size)
      : entry_(entry),
        arguments_(arguments),
        items_((group_size + kLanes - 1) / kLanes * kLanes),
        stacks_(std::make_unique_for_overwrite<char[]>(group_size * kStackBytes)) {}

  void run_group(const std::vector<Context>& contexts) {
    for (const Context& context : contexts) start(context);
    do {
      for (Index first = std::ssize(items_) - kLanes; first >= 0; first -= kLanes) {
        run_subgroup(std::span{items_}.subspan(first, kLanes));
      }
      if (!release_earliest(items_, State::AtGroup, group_offers_)) return;
    } while (std::ranges::count(items_, State::AtGroup, &Item::state) == 0);
    throw std::logic_error("the items of a group wait at different barriers");
  }

  void enter(int line) override { running_->place.insert(running_->place.end(), {line, 0}); }
  void next_iteration() override { ++running_->place.back(); }
  void leave() override { running_->place.resize(running_->place.size() - 2); }

  Meeting meet_subgroup(int line, unsigned long long bits) override {
    wait(State::AtSubgroup, line, bits);
    return {{subgroup_offers_.data(), kLanes}, static_cast<int>(running_->context.lane)};
  }

  Meeting meet_group(int line, unsigned long long bits) override {
    wait(State::AtGroup, line, bits);
    return {{group_offers_.data(), std::ssize(group_offers_)}, static_cast<int>(running_->context.local_index)};
  }

 private:
  void start(const Context& context) {
    Item& item = items_[context.local_index];
    item.state = State::Ready;
    item.context = context;
    ::getcontext(&item.fiber);
    item.fiber.uc_stack.ss_sp = &stacks_[context.local_index * kStackBytes];
    item.fiber.uc_stack.ss_size = kStackBytes;
    item.fiber.uc_link = &home_;
    ::makecontext(&item.fiber, run_item, 0);
  }

  static void run_item() {
    Fibers& self = *active_;
    self.entry_(self, self.running_->context, self.arguments_);
    self.running_->state = State::Returned;
  }

  /// Until each lane has returned or waits for the group.
  void run_subgroup(std::span<Item> lanes) {
    do {
      for (Item& lane : lanes | std::views::reverse) {
        if (lane.state != State::Ready) continue;
        active_ = this;
        running_ = &lane;
        ::swapcontext(&home_, &lane.fiber);
      }
    } while (release_earliest(lanes, State::AtSubgroup, subgroup_offers_));
  }

  /// An item's place only grows, so no other item can still reach the least place at which one waits.
  static bool release_earliest(std::span<Item> items, State state, std::vector<Offer>& offers) {
    const Item* earliest = nullptr;
    for (const Item& item : items) {
      if (item.state == state && (earliest == nullptr || item.place < earliest->place)) earliest = &item;
    }
    if (earliest == nullptr) return false;
    offers.clear();
    for (Item& item : items) {
      offers.push_back({item.state == state && item.place == earliest->place, item.bits});
      if (offers.back().is_present) item.state = State::Ready;
    }
    return true;
  }

  void wait(State state, int line, unsigned long long bits) {
    running_->state = state;
    running_->bits = bits;
    running_->place.push_back(line);
    ::swapcontext(&running_->fiber, &home_);
    running_->place.pop_back();
  }

  static inline thread_local Fibers* active_ = nullptr;  ///< `makecontext` cannot pass a pointer.

  reference::Entry* entry_;
  reference::Arguments arguments_;
  std::vector<Item> items_;
  std::unique_ptr<char[]> stacks_;
  std::vector<Offer> subgroup_offers_;
  std::vector<Offer> group_offers_;
  Item* running_ = nullptr;
  ucontext_t home_{};
};

}  // namespace

void run_reference(reference::Entry* entry, Index3 grid, Index3 group, const reference::Arguments& arguments) {
  std::map<std::tuple<Index, Index, Index>, std::vector<Context>, std::greater<>> groups;
  run_on_host(grid, group, [&](const Context& context) {
    groups[{context.group_id.z, context.group_id.y, context.group_id.x}].push_back(context);
  });
  Fibers fibers{entry, arguments, group.x * group.y * group.z};
  for (const auto& [id, contexts] : groups) fibers.run_group(contexts);
}

}  // namespace dc::test
