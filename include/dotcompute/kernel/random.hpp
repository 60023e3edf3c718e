#pragma once

namespace dc {

/// Philox4x32-10 (Salmon et al., "Parallel Random Numbers: As Easy as 1, 2, 3", 2011). Each number is a function of
/// the seed, the stream and its position alone, so every device and the host give the same ones. Not for cryptography.
///
///   dc::Random random(seed, ctx.global_id.x);
///   const float x = random.uniform();
class Random {
 public:
  using Word = __UINT32_TYPE__;
  using Wide = __UINT64_TYPE__;

  struct Block {
    Word words[4];
  };

  /// The four words at `position` of a stream, without any state.
  static constexpr Block block(Wide seed, Wide stream, Wide position) {
    Block state{{low(position), high(position), low(stream), high(stream)}};
    for (Word round = 0; round < 10; ++round) {
      const Wide first = Wide{0xD2511F53} * state.words[0];
      const Wide second = Wide{0xCD9E8D57} * state.words[2];
      state = {{high(second) ^ state.words[1] ^ (low(seed) + round * 0x9E3779B9U), low(second),
                high(first) ^ state.words[3] ^ (high(seed) + round * 0xBB67AE85U), low(first)}};
    }
    return state;
  }

  /// Streams of one seed do not overlap. `position` counts blocks of four words.
  constexpr Random(Wide seed, Wide stream, Wide position = 0) : seed_(seed), stream_(stream), position_(position) {}

  /// The stream's next word.
  constexpr Word bits() {
    if (left_ == 0) {
      held_ = block(seed_, stream_, position_++);
      left_ = 4;
    }
    --left_;
    // Shifting, unlike indexing, keeps the words in registers.
    const Word next = held_.words[0];
    held_ = {{held_.words[1], held_.words[2], held_.words[3], 0}};
    return next;
  }

  /// From 0 up to but not including 1. Takes one word.
  constexpr float uniform() { return static_cast<float>(static_cast<int>(bits() >> 8)) * 0x1p-24F; }

  /// The same with 53 bits. Takes two words.
  constexpr double uniform_double() {
    const Wide upper = bits();
    return static_cast<double>(static_cast<__INT64_TYPE__>((upper << 21) | (bits() >> 11))) * 0x1p-53;
  }

  /// From 0 up to but not including `limit`, each equally likely; 0 if that is 0. Takes one word, or rarely more.
  constexpr Word below(Word limit) {
    Wide product = Wide{bits()} * limit;
    while (low(product) < limit && low(product) < (0 - limit) % limit) product = Wide{bits()} * limit;
    return high(product);
  }

 private:
  static constexpr Word low(Wide value) { return static_cast<Word>(value); }
  static constexpr Word high(Wide value) { return static_cast<Word>(value >> 32); }

  Wide seed_;
  Wide stream_;
  Wide position_;
  Block held_{};
  int left_ = 0;
};

}  // namespace dc
