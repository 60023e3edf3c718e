/// Keys of any numbers as words of 32 bits, which compare as the numbers sort. See kernels/ranks.hpp.
#pragma once

#include "query/stage.hpp"

namespace dc::detail {

/// Narrow numbers share a word.
std::vector<Word> words_of(const Terms& key, SortOrder order = SortOrder::Ascending);
Terms terms_in(const std::vector<Word>& words);
/// The way back from ascending words, to numbers of the types that `like` has.
Terms key_from(const Terms& words, const Terms& like);

/// The first row for each key of some rows; see kernels/lookup.hpp.
struct Table {
  /// Fills it, from words for each of the rows.
  Table(Run& run, const Extent& rows, const Terms& words);

  /// A `uint32`, which is all ones where there is no such key or it is not `wanted`. That may be null.
  Term find(const Terms& words, const Term& wanted) const;
  /// The same for the key of the table's own row.
  Term first_like_this_row() const;

  Region keys;
  Region slots;
  Region repeats;  ///< A `uint32` that is 1 if two rows have one key.
  std::size_t word_count;
};

/// How many of the first `count` sorted numbers are at most `value`.
Term count_up_to(const Region& sorted, const Term& count, const Term& value);

/// `ends` are the running totals of the rows that each of `count` owners has. This is the total before an owner.
Term end_before(const Region& ends, const Term& owner);
/// The owner of the row that is being computed, and the row's place among that one's.
std::pair<Term, Term> owner_of_row(const Region& ends, const Term& count);

}  // namespace dc::detail
