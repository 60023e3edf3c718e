#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <functional>
#include <thread>
#include <vector>

namespace bench {

/// Calls `work(begin, end)` on all cores, for ranges that together cover 0 up to `count`.
inline void for_each_range(std::size_t count, const std::function<void(std::size_t, std::size_t)>& work) {
  const std::size_t step = count / 512 + 1;
  std::atomic<std::size_t> next = 0;
  std::vector<std::jthread> threads(std::max(1U, std::thread::hardware_concurrency()));
  for (std::jthread& thread : threads) {
    thread = std::jthread{[&] {
      for (std::size_t at = next.fetch_add(step); at < count; at = next.fetch_add(step)) {
        work(at, std::min(at + step, count));
      }
    }};
  }
}

template <class Work>
void for_each_index(std::size_t count, const Work& work) {
  for_each_range(count, [&](std::size_t begin, std::size_t end) {
    for (std::size_t index = begin; index < end; ++index) work(index);
  });
}

}  // namespace bench
