/// The least that a GPU needs: one word, polled by one thread, through the driver API.
#pragma once

#include <vector>

#include "cuda/driver.hpp"

namespace bench {

/// What it holds lasts as long as the process. Its kernels give up after five seconds.
class Floors {
 public:
  Floors();

  /// Appends the seconds of each of so many.
  void round_trips(int count, std::vector<double>& samples) const;
  void launches(int count, std::vector<double>& samples) const;
  /// The mean seconds from one block to another, over words in several places, since some lie further away than others.
  /// `with_message` puts 16 bytes behind the word, with the two fences that this takes.
  double hop(int count, bool with_message) const;

 private:
  void launch(dc::cuda::Function kernel, unsigned blocks, dc::cuda::Address words, unsigned count) const;

  dc::cuda::Function answer_ = nullptr;
  dc::cuda::Function answer_with_message_ = nullptr;
  dc::cuda::Stream stream_ = nullptr;
  volatile unsigned* host_ = nullptr;
  dc::cuda::Address mapped_ = 0;
  dc::cuda::Address device_ = 0;
};

}  // namespace bench
