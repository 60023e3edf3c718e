#include "random_kernel.hpp"

#include <random>
#include <utility>
#include <vector>

namespace dc::test {
namespace {

/// Keeps three kinds of variable, since the vectoriser treats each differently: `u` get values that are the same in all
/// lanes, `s` get evenly spaced ones, and `v` get anything. Divergent control flow then spoils the first two kinds.
class Generator {
 public:
  explicit Generator(std::uint32_t seed) : random_(seed) {}

  std::string kernel(const std::string& name) {
    std::string text = "DC_KERNEL void " + name +
                       "(dc::Context ctx, dc::Span<const u8> bytes, dc::Span<const u32> words, dc::Span<u32> out, "
                       "int n, u32 seed) {\n";
    text += "const $ x = #;\n";
    text.replace(text.find('$'), 1, one_of({"int", "int", "unsigned", "dc::Index", "u64", "short"}));
    text.replace(text.find('#'), 1,
                 chance(20) ? "ctx.group_id.x * ctx.group_size.x + ctx.local_id.x" : "ctx.global_id.x");
    text +=
        "const int y = ctx.global_id.y, items = ctx.grid_size.x * ctx.grid_size.y;\n"
        "const int item = y * ctx.grid_size.x + x;\n";
    if (chance(50))
      text += fill(one_of({"if (x >= n) return;\n", "if (x < 3 || y > n) return;\n",
                           "if (x + 7 > n && y < 2) return;\n", "if (u8(x + 200) < 190) return;\n"}));
    text +=
        "u32 u0 = seed, u1 = n; int s0 = x; dc::Index s1 = x + 5;\n"
        "u32 v0 = words[x], v1 = 1; u64 v2 = seed; u8 v3 = x; short v4 = -7; int v5 = y; float f = 0.5f;\n"
        "u32 a[8] = {1, 2, 3}, b[8] = {}; u16 h[6] = {}; Pair p[3] = {};\n";
    text += "{\n" + statements(3 + below(5), 0) + "}\ndone:\n";
    text +=
        "out[item] = u0 + 3 * u1 + 5 * u32(s0) + 7 * u32(s1) + 11 * v0 + 13 * v1 + 17 * u32(v2 ^ (v2 >> 32)) + "
        "19u * v3 + 23u * v4 + 29u * v5 + u32(int(f));\n";
    if (chance(50)) text += "out[items + item] = a[v0 & 7] + b[u0 & 7] + h[v1 % 6] + p[v0 % 3].low + p[u1 % 3].high;\n";
    return text + "}\n";
  }

 private:
  unsigned below(unsigned limit) { return random_() % limit; }
  bool chance(unsigned percent) { return below(100) < percent; }
  std::string one_of(const std::vector<std::string>& choices) { return choices[below(choices.size())]; }

  /// Expands, from left to right: @E any value, @U a uniform one, @S an evenly spaced one from 0 to 1023, @I an index,
  /// @C a condition, @V a variable, @K a small constant, @B a block.
  std::string fill(const std::string& pattern, unsigned depth = 0) {
    std::string text;
    for (std::size_t at = 0; at < pattern.size(); ++at) {
      if (pattern[at] != '@') {
        text += pattern[at];
        continue;
      }
      switch (pattern[++at]) {
        case 'E': text += "static_cast<u32>(" + value(depth + 1) + ")"; break;
        case 'U': text += "static_cast<u32>(" + uniform(depth + 1) + ")"; break;
        case 'S': text += "(" + spaced() + ")"; break;
        case 'I': text += index(depth + 1); break;
        case 'C': text += "(" + condition(depth + 1) + ")"; break;
        case 'V': text += "v" + std::to_string(below(6)); break;
        case 'K': text += std::to_string(1 + below(9)); break;
        default: text += "{\n" + statements(1 + below(3), nesting_ + 1) + "}\n"; break;
      }
    }
    return text;
  }

  std::string counter() { return counters_.empty() ? "y" : one_of(counters_); }

  std::string uniform(unsigned depth) {
    if (depth > 2 || chance(50)) return fill(one_of({"u0", "u1", "n", "seed", "y", "@K", counter()}));
    return fill(one_of({"@U + @U", "@U * @U", "@U >> @K", "@U ^ @U", "words[@U % 2048]"}), depth);
  }

  std::string spaced() {
    return fill(one_of({"x",
                        "x + @K",
                        "x + n",
                        "item",
                        "2 * x + @K",
                        "3 * x",
                        "4 * x + 1",
                        "300 - x",
                        "x + " + counter(),
                        "u8(x + 230)",
                        "u8(x - n)",
                        "128 + (signed char)(x + 100)",
                        "dc::clamp(int(x) - @K, 0, n)",
                        "dc::min(x, n)",
                        "dc::max(int(x) - n, 0)",
                        "(x + 20) % n",
                        "(x + 9) / n",
                        "x % 100",
                        "x / 64",
                        "(x + n) & 127",
                        "x & 63",
                        "(x + 3) >> 6",
                        "(2 * x) >> 1",
                        "u32(x + 0xffffffe0u) % 1000",
                        "200 + (int(x) - 50) % n",
                        "(x ^ 1)",
                        "ctx.local_id.x",
                        "s0 & 1023",
                        "s1 & 1023"}));
  }

  std::string index(unsigned depth) {
    return fill(one_of({"@S", "@S", "@S", "@S + @S", "@U % 2048", "@E % 2048"}), depth);
  }

  std::string value(unsigned depth) {
    if (depth > 3 || chance(30)) return fill(one_of({"@V", "@V", "@V", "@U", "@S", "s0", "s1", "int(f)"}), depth);
    return fill(one_of({"@E + @E",
                        "@E - @E",
                        "@E * @E",
                        "@E ^ @E",
                        "@E | @E",
                        "@E & @E",
                        "@E << (@E & 31)",
                        "int(@E) >> (@E & 31)",
                        "@E / (@E | 1)",
                        "@E % @K",
                        "quotient<int>(@E, @E % 9 - 4)",
                        "quotient<short>(@E, @E)",
                        "quotient<dc::Index>(v2, int(@E))",
                        "v2 % (u64(@E) + 1)",
                        "(u64(@E) * @E) >> 32",
                        "short(@E)",
                        "u8(@E)",
                        "dc::min(int(@E), int(@E))",
                        "__builtin_popcount(@E)",
                        "@C ? @E : @E",
                        "words[@I]",
                        "words[@I]",
                        "bytes[@I]",
                        "(x >= 5 ? words[unsigned(x) - 5] : 1u)",
                        "a[@E & 7]",
                        "b[@U & 7]",
                        "h[@E % 6]",
                        "p[@E % 3].high",
                        "kTable[@E & 3]",
                        "overflows(@E, @E)"}),
                depth);
  }

  std::string condition(unsigned depth) {
    if (depth < 2 && chance(25)) return fill(one_of({"@C && @C", "@C || @C", "!@C"}), depth);
    return fill(one_of({"@U & 1", "@U % 3 == 0", "@E & 1", "@E % 5 < 2", "@E < @E", "int(@E) < 0", "x < n", "@S > 40",
                        "x == @K", "f > 3.0f", "@E % 16 == 0"}),
                depth + 1);
  }

  std::string loop() {
    const std::string name = "i" + std::to_string(++loops_);
    const std::string limit = fill(one_of({"@K % 4", "int(@U % 4)", "int(@U % 4)", "int(@E % 5)", "int(x % 4)"}));
    const std::string start = "{ const int limit = " + limit + "; ";
    counters_.push_back(name);
    const std::string body = fill("@B");
    counters_.pop_back();
    switch (below(4)) {
      case 0: return start + "int " + name + " = 0; do " + body + " while (++" + name + " < limit); }\n";
      case 1:
        return start + "for (int " + name + " = x; " + name + " < 60 * limit; " + name + " += 50 + n) " + body + "}\n";
      default: return start + "for (int " + name + " = 0; " + name + " < limit; ++" + name + ") " + body + "}\n";
    }
  }

  std::string statement() {
    if (nesting_ < 4 && chance(45 - 8 * nesting_)) {
      if (counters_.size() < 3 && chance(45)) return loop();
      return fill(one_of({"if (@C) @B", "if (@C) @B", "if (@C) @B else @B",
                          "switch (@E % 5) { case 0: @B case 1: @B break; case 3: break; default: @B }\n",
                          "switch (@U % 3) { case 0: @B break; case 1: @B }\n"}));
    }
    if (!counters_.empty() && chance(22)) {
      return fill(one_of({"if (@C) break;\n", "if (@C) continue;\n", "if (@C) { @V = @E; break; }\n",
                          "if (@C) { u0 = @U; goto done; }\n"}));
    }
    if (chance(4)) return fill(one_of({"if (@C) return;\n", "if (@C) goto done;\n"}));
    return fill(one_of({"@V = @E;\n",
                        "@V = @E;\n",
                        "v1 += @E;\n",
                        "v0 ^= @E;\n",
                        "v2 = v2 * @E + @E;\n",
                        "u0 = @U;\n",
                        "u1 += @U;\n",
                        "s0 = @S;\n",
                        "s1 += @U % 64;\n",
                        "s1 = @S;\n",
                        "f = mix(f, @E);\n",
                        "a[@E & 7] = @E;\n",
                        "b[@U & 7] += @E;\n",
                        "h[@E % 6] = @E;\n",
                        "p[@E % 3] = Pair{u8(@E), @E};\n",
                        "p[@U % 3] = p[@E % 3];\n",
                        "{ u32* either = @C ? a : b; either[@E & 7] = @E; }\n",
                        "__builtin_memmove(a + (@E & 3), a + @K % 4, 4 * (@E % 5));\n",
                        "out[(2 + @U % 4) * items + item] += @E;\n",
                        "out[(2 + @E % 4) * items + item] ^= @E;\n",
                        "out[7 * items - 1 - item] = @E;\n",
                        "out[8 * items + 4 * item + @K % 4] += @E;\n",
                        "reinterpret_cast<u8*>(&out[12 * items])[item] += @E;\n"}));
  }

  std::string statements(unsigned count, unsigned nesting) {
    const unsigned outer = std::exchange(nesting_, nesting);
    std::string text;
    for (unsigned i = 0; i < count; ++i) text += statement();
    nesting_ = outer;
    return text;
  }

  std::mt19937 random_;
  std::vector<std::string> counters_;
  unsigned nesting_ = 0;
  unsigned loops_ = 0;
};

}  // namespace

std::string random_kernel_prelude() {
  return R"(#include <dotcompute/kernel.hpp>
#pragma clang diagnostic ignored "-Weverything"
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
struct Pair { u8 low; u32 high; };
constexpr u32 kTable[] = {3, 141, 59, 2653589793};
template <class T> T quotient(T a, T b) { return b == 0 || b == -1 ? a : T(a / b + a % b); }
inline u32 overflows(u32 a, u32 b) { u32 product; return __builtin_mul_overflow(a, b, &product) ? a : product; }
inline float mix(float f, u32 bits) { const float half = f * 0.5f; return half + dc::sqrt(float(bits % 100)); }
)";
}

std::string random_kernel(std::uint32_t seed) { return Generator{seed}.kernel("k" + std::to_string(seed)); }

}  // namespace dc::test
