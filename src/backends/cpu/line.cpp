#include "cpu/line.hpp"

#include <utility>

namespace dc::cpu {

void Line::join(Place& place, std::shared_ptr<Queue> queue) noexcept {
  const std::lock_guard lock{mutex_};
  if (place.wanted_++ == 0) {
    place.queue_ = std::move(queue);
    append(place);
  }
  ++levels_[place.level_].wanted;
}

std::shared_ptr<Queue> Line::serve() noexcept {
  const std::lock_guard lock{mutex_};
  auto level = levels_.rbegin();
  while (level->first == nullptr) ++level;
  Place& place = *std::exchange(level->first, level->first->next_);
  --level->wanted;
  if (--place.wanted_ == 0) return std::move(place.queue_);
  append(place);
  return place.queue_;
}

int Line::wanted_from(int level) const {
  int wanted = 0;
  for (std::size_t each = level; each < levels_.size(); ++each) wanted += levels_[each].wanted;
  return wanted;
}

void Line::append(Place& place) {
  Level& level = levels_[place.level_];
  place.next_ = nullptr;
  (level.first != nullptr ? level.last->next_ : level.first) = &place;
  level.last = &place;
}

}  // namespace dc::cpu
