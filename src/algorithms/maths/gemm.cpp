#include "algorithms/maths/gemm.hpp"

#include <algorithm>

#include "algorithms/checks.hpp"
#include "runtime/library_support.hpp"

namespace dc::detail {
namespace {

using library::Strides;

/// As it is multiplied.
struct Factor {
  Factor(const Matrices& stored, bool is_transposed)
      : elements(stored.elements),
        count(stored.shape.size.z),
        rows(is_transposed ? stored.shape.size.x : stored.shape.size.y),
        columns(is_transposed ? stored.shape.size.y : stored.shape.size.x),
        strides{count > 1 ? stored.shape.plane_stride : 0, stored.shape.row_stride, 1},
        transposed(is_transposed) {
    if (is_transposed) std::swap(strides.row, strides.column);
  }

  std::string described(std::string_view name) const {
    return text(label(elements, name), transposed ? ", transposed, is " : " is ", rows, " x ", columns);
  }
  dc_matrices for_vendor() const {
    // A single row may have any stride, and a library wants one that spans it.
    const Index leading = transposed ? std::max(strides.column, rows) : std::max(strides.row, columns);
    return {{}, leading, strides.batch, transposed ? 1U : 0U};
  }

  const Region& elements;
  Index count;
  Index rows;
  Index columns;
  Strides strides;
  bool transposed;
};

/// Two blocks of one matrix interleave without touching, so this goes through their rows in order of address.
bool share_an_element(const Matrices& one, const Matrices& other, std::size_t size) {
  if (!overlap(one.elements, other.elements)) return false;
  const auto rows = [](const Matrices& of) { return of.shape.size.y * of.shape.size.z; };
  const auto bytes_of = [&](const Matrices& of, Index row) {
    const std::size_t start =
        of.elements.offset + of.shape.offset({0, row % of.shape.size.y, row / of.shape.size.y}) * size;
    return std::pair{start, start + of.shape.size.x * size};
  };
  for (Index i = 0, j = 0; i < rows(one) && j < rows(other);) {
    const auto [start, end] = bytes_of(one, i);
    const auto [other_start, other_end] = bytes_of(other, j);
    if (start < other_end && other_start < end) return true;
    ++(start < other_start ? i : j);
  }
  return false;
}

/// Returns the copy, and the elements from one of its matrices to the next.
std::pair<Region, Index> packed(const Work& work, Scalar type, const Factor& from, Index rows, Index columns,
                                bool in_panels) {
  Region to = work.scratch(from.count * rows * columns, std::max(size_of(type), 4U));
  work.launch({"gemm", "pack_panels", std::string{to_string(type)}}, Grid{columns, rows, from.count}, from.rows,
              from.columns, from.elements, Argument{from.strides}, in_panels, to);
  return {std::move(to), from.count > 1 ? rows * columns : 0};
}

}  // namespace

Event multiply_matrices(const Work& work, Scalar type, const Matrices& stored_a, const Matrices& stored_b,
                        const Matrices& stored_c, const GemmOptions& options) {
  const Factor a{stored_a, options.transpose_a};
  const Factor b{stored_b, options.transpose_b};
  const Factor c{stored_c, false};
  const Index m = c.rows;
  const Index n = c.columns;
  const Index k = a.columns;
  if (stored_c.shape.empty()) return work.nothing();
  if (k != 0) {
    const dc_gemm call{real_type_of(type),
                       options.tensor_cores ? 1U : 0U,
                       m,
                       n,
                       k,
                       c.count,
                       options.alpha,
                       options.beta,
                       a.for_vendor(),
                       b.for_vendor(),
                       c.for_vendor()};
    const Region regions[] = {a.elements, b.elements, c.elements};
    if (const std::optional<Event> done = work.call(call, regions)) return *done;
  }

  const std::string name{to_string(type)};
  if (work.style() != Style::Chunks) {
    const Grid grid =
        Groups{parts_in(n, library::kProductTile), parts_in(m, library::kProductTile), c.count}.group(library::kGroup);
    return work.launch({"gemm", "multiply_tiles", name}, grid, m, n, k, a.elements, Argument{a.strides}, b.elements,
                       Argument{b.strides}, c.elements, Argument{c.strides}, options.alpha, options.beta);
  }
  const Index blocks = parts_in(m, library::kPanelRows);
  const Index panels = parts_in(n, library::kPanelColumns);
  const auto [rows, a_batch] = packed(work, type, a, blocks * library::kPanelRows, k, false);
  const auto [columns, b_batch] = packed(work, type, b, k, panels * library::kPanelColumns, true);
  return work.launch({"gemm", "multiply_panels", name},
                     Grid{library::kPanelColumns, blocks, panels * c.count}.group(library::kPanelColumns), m, n, k,
                     rows, a_batch, columns, b_batch, c.elements, Argument{c.strides}, options.alpha, options.beta);
}

Event gemm(const Recorder& recorder, Scalar type, const Matrices& stored_a, const Matrices& stored_b,
           const Matrices& stored_c, const GemmOptions& options) {
  const Factor a{stored_a, options.transpose_a};
  const Factor b{stored_b, options.transpose_b};
  const Factor c{stored_c, false};
  if (a.columns != b.rows) {
    throw ArgumentError{text("gemm: ", a.described("a"), " and ", b.described("b"),
                             ", but the first needs as many columns as the second has rows")};
  }
  if (c.rows != a.rows || c.columns != b.columns) {
    throw ArgumentError{text("gemm: the product is ", a.rows, " x ", b.columns, " but ", c.described("c"))};
  }
  for (const auto& [operand, name] : {std::pair{&stored_a, "a"}, {&stored_b, "b"}}) {
    if (const Index count = operand->shape.size.z; count != 1 && count != c.count) {
      throw ArgumentError{text("gemm: ", label(operand->elements, name), " is a batch of ", count, " but ",
                               label(c.elements, "c"), " is one of ", c.count)};
    }
    if (share_an_element(*operand, stored_c, size_of(type))) {
      throw ArgumentError{
          text("gemm: ", name, " and c overlap in ", label(c.elements, "one buffer"), "; use another buffer")};
    }
  }
  return multiply_matrices({recorder, "gemm"}, type, stored_a, stored_b, stored_c, options);
}

}  // namespace dc::detail
