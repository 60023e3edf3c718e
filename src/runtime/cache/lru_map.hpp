#pragma once

#include <cstddef>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

namespace dc::detail {

/// Shared values, of which the least recently used gives way. Safe for several threads. No value is destroyed while
/// the map is locked, since that may wait for a device.
template <class Key, class Value>
class LruMap {
 public:
  explicit LruMap(std::size_t capacity) : capacity_(capacity) {}

  std::shared_ptr<Value> find(const Key& key) {
    const std::lock_guard lock{mutex_};
    const auto place = places_.find(key);
    if (place == places_.end()) return nullptr;
    items_.splice(items_.begin(), items_, place->second);
    return place->second->second;
  }

  /// Adds or replaces. Returns whether another key had to go.
  bool put(const Key& key, std::shared_ptr<Value> value) {
    if (capacity_ == 0) return false;
    Items loose{{key, std::move(value)}};
    const std::lock_guard lock{mutex_};
    const auto [place, is_new] = places_.try_emplace(key, loose.begin());
    items_.splice(items_.begin(), loose);
    if (!is_new) loose.splice(loose.end(), items_, std::exchange(place->second, items_.begin()));
    if (items_.size() <= capacity_) return false;
    places_.erase(items_.back().first);
    loose.splice(loose.end(), items_, std::prev(items_.end()));
    return true;
  }

  /// Returns whether the key was there.
  bool erase(const Key& key) {
    Items loose;
    const std::lock_guard lock{mutex_};
    const auto place = places_.extract(key);
    if (place) loose.splice(loose.end(), items_, place.mapped());
    return !place.empty();
  }

  void clear() {
    Items loose;
    const std::lock_guard lock{mutex_};
    places_.clear();
    loose.swap(items_);
  }

  std::size_t size() const {
    const std::lock_guard lock{mutex_};
    return items_.size();
  }

 private:
  using Items = std::list<std::pair<Key, std::shared_ptr<Value>>>;

  const std::size_t capacity_;
  mutable std::mutex mutex_;
  Items items_;  ///< The last used first.
  std::map<Key, typename Items::iterator> places_;
};

}  // namespace dc::detail
