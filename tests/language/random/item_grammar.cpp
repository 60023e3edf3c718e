#include "language/random/item_grammar.hpp"

#include <array>

namespace dc::test {

RandomKernel ItemGrammar::kernel() {
  std::string text = "DC_KERNEL void " + name_ + "(dc::Context ctx, " + kParameters + ") {\n" + positions();
  if (chance(50)) text += bounds_check();
  place_.exits = {"return;", "goto done;", "goto done;", "{ u0 = @U; goto done; }"};
  text += variables() + "{\n" + statements(3 + below(5)) + "}\ndone:\n";
  text += results() + "}\n";

  std::vector<RandomKernel::Launch> launches;
  for (const Index rows : {1, 1, 2, 3}) {
    launches.push_back({{256 / rows - below(40), rows, 1}, {std::array{64, 32, 48, 7}[below(4)], 1, 1}});
  }
  return {name_, text, false, launches};
}

std::string ItemGrammar::positions() {
  const std::string type = one_of({"int", "int", "unsigned", "dc::Index", "u64", "short"});
  return "const " + type +
         " x = " + (chance(20) ? "ctx.group_id.x * ctx.group_size.x + ctx.local_id.x" : "ctx.global_id.x") +
         ";\n"
         "const int y = ctx.global_id.y + ctx.grid_size.y * ctx.global_id.z;\n"
         "const int item = y * ctx.grid_size.x + x, items = ctx.grid_size.x * ctx.grid_size.y * ctx.grid_size.z;\n";
}

std::string ItemGrammar::bounds_check() {
  return "if (" + one_of({"x >= n", "x < 3 || y > n", "x + 7 > n && y < 2", "u8(x + 200) < 190"}) + ") return;\n";
}

std::string ItemGrammar::variables() {
  return "u32 u0 = seed, u1 = n; int s0 = x; dc::Index s1 = x + 5;\n"
         "u32 v0 = words[x], v1 = 1; u64 v2 = seed; u8 v3 = x; short v4 = -7; int v5 = y; float f = 0.5f;\n"
         "u32 a[8] = {1, 2, 3}, b[8] = {}; u16 h[6] = {}; Pair p[3] = {};\n";
}

std::string ItemGrammar::results() {
  std::string text = std::string{"out[item] = "} + kDigest + ";\n";
  if (chance(50)) text += "out[items + item] = a[v0 & 7] + b[u0 & 7] + h[v1 % 6] + p[v0 % 3].low + p[u1 % 3].high;\n";
  return text;
}

std::string ItemGrammar::fill(const std::string& pattern, unsigned depth) {
  std::string text;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    text += pattern[at] == '@' ? expand(pattern[++at], depth) : std::string{pattern[at]};
  }
  return text;
}

std::string ItemGrammar::expand(char letter, unsigned depth) {
  switch (letter) {
    case 'E': return "static_cast<u32>(" + value(depth + 1) + ")";
    case 'U': return "static_cast<u32>(" + uniform(depth + 1) + ")";
    case 'S': return "(" + spaced() + ")";
    case 'I': return index(depth + 1);
    case 'C': return "(" + condition(depth + 1) + ")";
    case 'V': return "v" + std::to_string(below(6));
    case 'K': return std::to_string(1 + below(9));
    case 'X': return fill(one_of(place_.exits));
    default: break;
  }
  ++place_.nesting;
  const std::string block = statements(1 + below(3));
  --place_.nesting;
  return "{\n" + block + "}\n";
}

std::string ItemGrammar::uniform(unsigned depth) {
  if (depth > 2 || chance(50)) return fill(one_of({"u0", "u1", "n", "seed", "y", "@K", counter()}));
  return fill(one_of({"@U + @U", "@U * @U", "@U >> @K", "@U ^ @U", "words[@U % 2048]"}), depth);
}

std::string ItemGrammar::spaced() {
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

std::string ItemGrammar::index(unsigned depth) {
  return fill(one_of({"@S", "@S", "@S", "@S + @S", "@U % 2048", "@E % 2048"}), depth);
}

std::string ItemGrammar::value(unsigned depth) {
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

std::string ItemGrammar::condition(unsigned depth) {
  if (depth < 2 && chance(25)) return fill(one_of({"@C && @C", "@C || @C", "!@C"}), depth);
  return fill(one_of({"@U & 1", "@U % 3 == 0", "@E & 1", "@E % 5 < 2", "@E < @E", "int(@E) < 0", "x < n", "@S > 40",
                      "x == @K", "f > 3.0f", "@E % 16 == 0"}),
              depth + 1);
}

std::string ItemGrammar::fill_loop(const std::string& name, const std::string& pattern, bool may_leave) {
  const Place outer = place_;
  place_.counters.push_back(name);
  place_.may_leave_loop = may_leave;
  const std::string text = fill(pattern);
  place_ = outer;
  return text;
}

std::string ItemGrammar::loop() {
  const std::string i = fresh("i");
  const std::string limit = fill(one_of({"@K % 4", "int(@U % 4)", "int(@U % 4)", "int(@E % 5)", "int(x % 4)"}));
  const std::string counted = "for (int " + i + " = 0; `reference::next(), `" + i + " < limit; ++" + i + ") @B";
  return "{ const int limit = " + limit + "; `reference::Nest loop; `" +
         fill_loop(
             i,
             one_of({counted, counted, "int " + i + " = 0; do @B while (`reference::next(), `++" + i + " < limit);\n",
                     "int " + i + " = 0; while (`reference::next(), `" + i + "++ < limit) @B",
                     "for (int " + i + " = x; `reference::next(), `" + i + " < 60 * limit; " + i + " += 50 + n) @B"})) +
         "}\n";
}

std::string ItemGrammar::statement() {
  if (place_.nesting < 4 && chance(45 - 8 * place_.nesting)) {
    if (place_.counters.size() < 3 && chance(45)) return loop();
    return fill(one_of({"if (@C) @B", "if (@C) @B", "if (@C) @B else @B",
                        "switch (@E % 5) { case 0: @B case 1: @B break; case 3: break; default: @B }\n",
                        "switch (@U % 3) { case 0: @B break; case 1: @B }\n"}));
  }
  if (place_.may_leave_loop && chance(17)) {
    return fill(one_of({"if (@C) break;\n", "if (@C) continue;\n", "if (@C) { @V = @E; break; }\n"}));
  }
  if (!place_.exits.empty() && chance(place_.counters.empty() ? 4 : 9)) return fill("if (@C) @X\n");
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

std::string ItemGrammar::statements(unsigned count) {
  std::string text;
  for (unsigned i = 0; i < count; ++i) text += statement();
  return text;
}

}  // namespace dc::test
