#include "query/keys.hpp"

#include <bit>

namespace dc::detail {
namespace {

constexpr int kWordBits = 32;

int bits_in(const Term& number) { return 8 * static_cast<int>(size_of(number->type)); }

}  // namespace

std::vector<Word> words_of(const Terms& key, SortOrder order) {
  std::vector<Word> words;
  for (const Term& number : key) {
    const int bits = bits_in(number);
    const Term rank = call_of(order == SortOrder::Ascending ? "rank<false>($0)" : "rank<true>($0)",
                              unsigned_of(size_of(number->type)), {number});
    if (bits > kWordBits) {
      words.push_back({call_of("$0 >> 32", Scalar::UInt32, {rank}), kWordBits});
      words.push_back({converted(rank, Scalar::UInt32), kWordBits});
    } else if (!words.empty() && words.back().bits + bits <= kWordBits) {
      words.back() = {call_of(text("$0 << ", bits, " | $1"), Scalar::UInt32, {words.back().term, rank}),
                      words.back().bits + bits};
    } else {
      words.push_back({converted(rank, Scalar::UInt32), bits});
    }
  }
  return words;
}

Terms terms_in(const std::vector<Word>& words) {
  Terms terms;
  for (const Word& word : words) terms.push_back(word.term);
  return terms;
}

Terms key_from(const Terms& words, const Terms& like) {
  const std::vector<Word> shape = words_of(like);
  Terms key;
  std::size_t word = 0;
  int used = 0;
  for (const Term& number : like) {
    if (bits_in(number) > kWordBits) {
      key.push_back(call_of("unrank<$T>(uint64{$0} << 32 | $1)", number->type, {words[word], words[word + 1]}));
      word += 2;
      continue;
    }
    used += bits_in(number);
    key.push_back(call_of(text("unrank<$T>($0 >> ", shape[word].bits - used, ")"), number->type, {words[word]}));
    if (used == shape[word].bits) {
      ++word;
      used = 0;
    }
  }
  return key;
}

Table::Table(Run& run, const Extent& rows, const Terms& words) : word_count(words.size()) {
  const Work& work = run.work;
  constexpr Index kMostRows = Index{1} << 31;
  if (rows.capacity > kMostRows) {
    throw ArgumentError{
        text("query: a join or distinct looks up ", rows.capacity, " rows, but takes at most ", kMostRows)};
  }
  keys = computed(run, rows, words);
  const std::uint64_t slot_count = std::bit_ceil(2 * static_cast<std::uint64_t>(std::max<Index>(rows.capacity, 1)));
  slots = work.scratch(static_cast<Index>(slot_count), sizeof(std::uint32_t));
  repeats = work.scratch(1, sizeof(std::uint32_t));
  work.fill(slots, 0xff);
  work.fill(repeats, 0);
  work.launch({"lookup", "insert_rows", text(word_count)}, Grid{rows.capacity}, rows.count, keys, slots, repeats);
}

Term Table::find(const Terms& words, const Term& wanted) const {
  return call_of(text("find_row<", word_count, ">(#0, #1, $0, {$*})"), Scalar::UInt32,
                 joined({wanted ? wanted : call_of("true", Scalar::Bool, {})}, words), {slots, keys});
}

Term Table::first_like_this_row() const {
  return find(loads(keys, layout_for(Terms(word_count, constant(Scalar::UInt32, 0)))), nullptr);
}

Term count_up_to(const Region& sorted, const Term& count, const Term& value) {
  return call_of("count_up_to(#0, $0, $1)", Scalar::Int64, {count, value}, {sorted});
}

Term end_before(const Region& ends, const Term& owner) {
  const Term zero = index_constant(0);
  const Term previous = binary(Operation::Max, binary(Operation::Subtract, owner, index_constant(1)), zero);
  return choose(binary(Operation::Equal, owner, zero), zero, load(ends, Scalar::Int64, previous));
}

std::pair<Term, Term> owner_of_row(const Region& ends, const Term& count) {
  const Term owner = count_up_to(ends, count, this_row());
  return {owner, binary(Operation::Subtract, this_row(), end_before(ends, owner))};
}

}  // namespace dc::detail
