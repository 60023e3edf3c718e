/// The algorithms of the public header: their checks, and their jobs.
#include <dotcompute/algorithms.hpp>

#include <algorithm>

#include "algorithms/checks.hpp"
#include "algorithms/expressions/traced_job.hpp"
#include "algorithms/passes.hpp"

namespace dc::detail {
namespace {

Extent extent_of(const Input& input) {
  return {static_cast<Index>(input.elements.size / input.type.size), input.count};
}

Job combining_job(const Work& work, const Input& from, const Layout& layout, const Combiner& combiner) {
  const Scalar type = layout.columns.front().type;
  if (combiner.kind != Combiner::Kind::Own) return number_job(combiner.kind, from.type.scalar, type, from.elements);
  const Terms values = from.type.scalar == Scalar::None ? loads(from.elements, layout)
                                                        : Terms{converted(load(from.elements, from.type.scalar), type)};
  return traced_job(work, extent_of(from), {.values = values, .layout = layout, .combiner = &combiner});
}

Job ranking_job(std::string_view name, const Input& from, const Ranking& ranking, std::size_t value_bytes) {
  Job job{text(name, "<", to_string(ranking.number), ">"), value_bytes};
  job.add_span(to_string(ranking.bits), from.elements);
  job.add(to_string(ranking.bits), number_argument(ranking.bits, ranking.flip));
  return job;
}

/// The destinations of a `copy_if`, cut to size.
std::pair<Region, Region> selection(const Work& work, const Input& from, const Region& flags, const Region& to,
                                    const Region& count) {
  std::pair parts{first_elements(work, {to, "the destination"}, from.type.size, extent_of(from).capacity,
                                 "the values that could pass are"),
                  first_elements(work, {count, "the count"}, sizeof(Index), 1, "it needs")};
  check_apart(work, {{from.elements, "the values"}, {from.count, "their count"}, {flags, "the flags"}},
              {{parts.first, "the destination"}, {parts.second, "the count"}});
  return parts;
}

Event sort_whole_keys(const Work& work, const Input& keys, SortOrder order, const Payload& payload) {
  return sort_rows(work, {keys.type.scalar, order}, 8 * static_cast<int>(keys.type.size), extent_of(keys),
                   keys.elements, payload);
}

/// Sorts the keys, and returns where each has come from.
Region sort_numbered(const Work& work, const Input& keys, SortOrder order) {
  Region rows = work.scratch(extent_of(keys).capacity, sizeof(std::uint32_t));
  sort_whole_keys(work, keys, order, {rows, sizeof(std::uint32_t), true});
  return rows;
}

Region copy_of(const Work& work, const Region& region) {
  Region copy = work.scratch(static_cast<Index>(region.size), 1);
  work.copy(region, copy);
  return copy;
}

}  // namespace

Event reduce(const Recorder& recorder, const Input& from, const Region& to, const Layout& layout,
             const Combiner& combiner) {
  const Work work{recorder, "reduce"};
  const Region result = first_elements(work, {to, "the result"}, layout.size, 1, "it needs");
  check_apart(work, {{from.elements, "the values"}, {from.count, "their count"}}, {{result, "the result"}});
  return reduce_rows(work, combining_job(work, from, layout, combiner), extent_of(from), result);
}

Event scan(const Recorder& recorder, const Input& from, const Region& to, const Layout& layout,
           const Combiner& combiner, std::span<const std::byte> initial) {
  const Work work{recorder, initial.empty() ? "inclusive_scan" : "exclusive_scan"};
  const Extent rows = extent_of(from);
  const Region results = first_elements(work, {to, "the destination"}, layout.size, rows.capacity, "the values are");
  const Region other = is_same(from.elements, results) ? Region{} : from.elements;
  check_apart(work, {{other, "the values"}, {from.count, "their count"}}, {{results, "the destination"}});
  return scan_rows(work, combining_job(work, from, layout, combiner), rows, results,
                   {layout.size, initial, combiner.kind != Combiner::Kind::Own});
}

Event find_best(const Recorder& recorder, const Input& from, const Region& index, SortOrder order) {
  const Work work{recorder, order == SortOrder::Ascending ? "argmin" : "argmax"};
  const Region result = first_elements(work, {index, "the index"}, sizeof(Index), 1, "it needs");
  check_apart(work, {{from.elements, "the values"}, {from.count, "their count"}}, {{result, "the index"}});
  return reduce_rows(work, ranking_job("FirstBest", from, {from.type.scalar, order}, 2 * sizeof(Index)),
                     extent_of(from), result);
}

Event select_flagged(const Recorder& recorder, const Input& from, const Input& flags, const Region& to,
                     const Region& count) {
  const Work work{recorder, "copy_if"};
  const Extent rows = extent_of(from);
  check_length(work, {flags.elements, "the buffer of flags"}, flags.type.size, rows.capacity, "the values are");
  const auto [selected, selected_count] = selection(work, from, flags.elements, to, count);
  const std::string element = blob_type(from.type.size, {&from.elements, &selected});
  const std::string_view flag = to_string(unsigned_of(flags.type.size));
  Job job{text("Flagged<", element, ", ", flag, ">"), from.type.size};
  job.add_span(element, from.elements);
  job.add_span(flag, flags.elements);
  return select_rows(work, job, rows, selected, selected_count);
}

Event select_where(const Recorder& recorder, const Input& from, const Layout& layout, const Function& predicate,
                   const Region& to, const Region& count) {
  const Work work{recorder, "copy_if"};
  const Extent rows = extent_of(from);
  const auto [selected, selected_count] = selection(work, from, {}, to, count);
  const Terms values = loads(from.elements, layout);
  const Job job = traced_job(work, rows, {.values = values, .layout = layout, .keep = call(predicate, values).front()});
  return select_rows(work, job, rows, selected, selected_count);
}

Event sort(const Recorder& recorder, const Input& keys, const Input* values, SortOrder order) {
  const Work work{recorder, "sort"};
  const Region none;
  check_apart(work, {{keys.count, "the count"}},
              {{keys.elements, "the keys"}, {values != nullptr ? values->elements : none, "the values"}});
  if (values == nullptr) return sort_whole_keys(work, keys, order, {});
  const std::size_t size = values->type.size;
  check_length(work, {values->elements, "the buffer of values"}, size, extent_of(keys).capacity, "the keys are");
  if (size <= 8 && std::has_single_bit(size) && values->elements.offset % size == 0) {
    return sort_whole_keys(work, keys, order, {values->elements, size});
  }
  const Region unsorted = copy_of(work, values->elements);
  return gather_rows(work, sort_numbered(work, keys, order), keys.count, unsorted, size, values->elements);
}

Event top_k(const Recorder& recorder, const Input& from, const Region& best, const Region* indices, SortOrder order) {
  const Work work{recorder, "top_k"};
  const Extent rows = extent_of(from);
  const auto k = static_cast<Index>(best.size / from.type.size);
  first_elements(work, {from.elements, "the source"}, from.type.size, k, "the destination asks for");
  const Region places = indices != nullptr
                            ? first_elements(work, {*indices, "the buffer of indices"}, sizeof(Index), k, "k is")
                            : Region{};
  check_apart(work, {{from.elements, "the values"}, {from.count, "their count"}},
              {{best, "the destination"}, {places, "the indices"}});
  if (k == 0) return work.nothing();
  if (k > library::kMostKept) {
    const Region sorted = sort_numbered(work, {copy_of(work, from.elements), from.count, from.type}, order);
    return gather_rows(work, sorted.slice(0, k, sizeof(std::uint32_t)), from.count, from.elements, from.type.size, best,
                       places);
  }
  const Region chosen = work.scratch(k, sizeof(std::uint32_t));
  const Region count = work.scratch(1, sizeof(Index));
  const Job job = ranking_job("Ranked", from, {from.type.scalar, order}, from.type.size == 8 ? 12 : 8);
  best_rows(work, job, rows, static_cast<int>(k), chosen, count);
  return gather_rows(work, chosen, count, from.elements, from.type.size, best, places);
}

}  // namespace dc::detail
