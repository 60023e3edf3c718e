#include "array_kernel.hpp"

#include <random>
#include <vector>

namespace dc::test {
namespace {

// NOLINTBEGIN(bugprone-suspicious-missing-comma): the longer patterns take two lines.
class ArrayGrammar {
 public:
  explicit ArrayGrammar(std::uint32_t seed) : random_(seed) {}

  ArrayKernel kernel() {
    ArrayKernel made;
    made.rank = 1 + static_cast<int>(below(5) + 1) / 2;
    made.rank = std::min(made.rank, 3);
    has_tiles_ = below(4) == 0;
    reads_outputs_ = below(2) == 0;
    if (has_tiles_) made.group = std::vector<Index3>{{64, 1, 1}, {16, 8, 1}, {8, 4, 2}}[made.rank - 1];
    made.source =
        "DC_KERNEL void array(dc::Context ctx, dc::Span<const float> in, dc::Span<const int> picks, dc::Span<float> "
        "out,"
        " dc::Span<float> twin, dc::Span<int> counts, int w, int h, int d, int r, float f) {\n"
        "using T = " +
        one_of({"int", "int", "unsigned", "dc::Index"}) +
        ";\n"
        "const T x = ctx.global_id.x, y = ctx.global_id.y, z = ctx.global_id.z;\n";
    made.source += has_tiles_ ? "DC_SHARED float tile[136]; const int me = ctx.local_index;\n"
                                "const int size = ctx.group_size.x * ctx.group_size.y * ctx.group_size.z;\n"
                              : "if (x >= T(w) || y >= T(h) || z >= T(d)) return;\n";
    made.source +=
        "const T row = w + 16, plane = row * (h + 16), at = (z + 8) * plane + (y + 8) * row + x + 8;\n"
        "const T item = (z * h + y) * w + x, fields = " +
        one_of({"1", "1", "1", "2", "3", "4", "8"}) +
        ";\n"
        "const T own = fields * " +
        one_of({"item", "item", "((z * w + x) * h + y)", "(w * h * d - 1 - item)"}) +
        ";\n"
        "float u = in[at], v = f, local[4] = {};\n";
    for (unsigned count = 2 + below(4); count > 0; --count) made.source += statement(0);
    made.source += "for (T k = 0; k < fields; ++k) out[own + k] = u * (k + 1) + v + local[k % 4];\n}\n";
    return made;
  }

 private:
  unsigned below(unsigned limit) { return random_() % limit; }
  std::string one_of(const std::vector<std::string>& choices) { return choices[below(choices.size())]; }

  std::string fill(const std::string& pattern, unsigned depth) {
    std::string text;
    for (std::size_t at = 0; at < pattern.size(); ++at) {
      text += pattern[at] == '@' ? expand(pattern[++at], depth + 1) : std::string{pattern[at]};
    }
    return text;
  }

  std::string expand(char letter, unsigned depth) {
    switch (letter) {
      case 'K': return std::to_string(below(4));
      case 'V': return one_of({"u", "v"});
      case 'L':
        return fill(
            one_of({"in[at + @K]", "in[at - @K]", "in[at + @K * row]", "in[at - row + @K]", "in[at + plane]",
                    "in[r + @K]", "in[y * row + @K]", "in[x + @K]", "in[at - x + dc::clamp(int(x) - @K, 0, w - 1)]",
                    "in[picks[item] + @K]", "in[3 * item + @K]", "in[x * h + y]", "in[(item + r) % w]",
                    "in[(y + h + @K - 1) % h * row + (x + w - @K) % w]", "in[x / 24 * row + x % 24]",
                    "in[x / 96 + x % 96]", "in[dc::min(y + @K, h - 1) * row + x]"}),
            depth);
      case 'E':
        if (depth > 3) return fill(one_of({"@V", "@L"}), depth);
        return fill(one_of({"@L", "@L", "(@V * f + @L)", "(@E - @E)", "(@L * @L + @E)", "dc::fmax(@E, @L)",
                            "float(x + r * y)", "(1.0f / dc::sqrt(@L + 0.5f))", "dc::sqrt(@L)", "(1.0f / (@L + 1))",
                            "(@E / (r + 1))", "dc::exp(-@L)", "dc::log(@L + r)", "float(ctx.grid_size.x)"}),
                    depth);
      case 'C':
        return fill(
            one_of({"x > @K", "x + r < T(w)", "x == 0 || y == 0", "x > 0 && x < T(w - 1) && y < T(h - 1)", "x < y",
                    "x % 3 == 0", "y >= @K", "z == 0", "r > 1", "@L > 0.5f", "item != 5", "picks[y] > 20"}),
            depth);
      default: return "{\n" + statement(depth) + (below(2) == 0 ? statement(depth) : "") + "}\n";
    }
  }

  std::string statement(unsigned depth) {
    if (has_tiles_ && depth == 0 && below(2) == 0) {
      return fill(
          one_of({"tile[me] = @E; ctx.barrier(); @V += tile[size - 1 - me] + tile[@K]; ctx.barrier();\n",
                  "tile[me] = @V; ctx.barrier(); for (int s = size / 2; s > 0; s /= 2) {\n"
                  "if (me < s) tile[me] += tile[me + s];\nctx.barrier(); } @V = tile[0]; ctx.barrier();\n",
                  "for (int k = 0; k < r; ++k) { tile[me] = in[at + k * row]; ctx.barrier();\n"
                  "for (int j = 0; j < 8; ++j) u += tile[ctx.local_id.y * 8 + j] * tile[(j * 8 + ctx.local_id.x) % "
                  "64];\nctx.barrier(); }\n",
                  "for (int k = me; k < 5 * size; k += size) @V += in[k];\n",
                  "@V += ctx.group_id.x + 3 * ctx.group_count.x + 5 * ctx.group_id.y + 7 * ctx.group_count.y;\n"}),
          depth);
    }
    if (depth < 2 && below(3) == 0) {
      return fill(one_of({"if (@C) @B", "if (@C) @B else @B", "for (int k = 0; k < r; ++k) @B",
                          "for (int k = 0; k < picks[item] % 4; ++k) @B",
                          "for (int k = 0; k < 9; ++k) { if (@C) break; @B }\n"}),
                  depth);
    }
    if (reads_outputs_ && below(3) == 0) {
      return fill(
          one_of({"out[own] = @E; @V += twin[own];\n", "twin[own] += @E;\n",
                  "@V += out[own]; twin[own] = @E; @V += out[own];\n", "dc::atomic_add(counts[picks[item] % 32], 1);\n",
                  "dc::atomic_max(counts[32 + x / 64 % 32], int(item));\n"}),
          depth);
    }
    if (!has_tiles_ && below(12) == 0) return fill("if (@C) { out[own] = @E; return; }\n", depth);
    return fill(
        one_of({"@V += @E;\n", "@V = @E;\n", "local[picks[item] % 4] += @E;\n",
                "for (int j = -r; j <= r; ++j) for (int i = -r; i <= r; ++i) u += in[(j + r) * 7 + i + r] * in[at + j "
                "* row + i];\n",
                "for (int i = -r; i <= r; ++i) if (int(x) + i >= 0 && int(x) + i < w) v += in[at + i];\n",
                "for (int i = 0; i < 3 * w + r; ++i) @V += in[y * row + i] * in[i + x];\n",
                "for (int i = 0; i < w; ++i) @V += in[y * row + i] * in[i % 8 * row + x];\n",
                "for (int j = -7; j < 8; ++j) for (int i = -2 * r; i < 8; ++i) v += in[dc::clamp(int(y) + j, 0, h - 1) "
                "* row + dc::clamp(int(x) + i, 0, w - 1)];\n",
                "@V += in[4 * item] * in[4 * item + 1] + in[4 * item + 2] * in[4 * item + 3];\n",
                "{ const int p = 5 * picks[item]; @V += in[p] * in[p + 1] + in[p + 2] * in[p + 3] - in[p + 4]; }\n"}),
        depth);
  }

  std::mt19937 random_;
  bool has_tiles_ = false;
  bool reads_outputs_ = false;
};
// NOLINTEND(bugprone-suspicious-missing-comma)

}  // namespace

ArrayKernel array_kernel(std::uint32_t seed) { return ArrayGrammar{seed}.kernel(); }

}  // namespace dc::test
