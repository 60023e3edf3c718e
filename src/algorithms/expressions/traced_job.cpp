#include "algorithms/expressions/traced_job.hpp"

#include <algorithm>
#include <unordered_map>

#include "algorithms/checks.hpp"
#include "algorithms/expressions/spilling.hpp"

namespace dc::detail {
namespace {

class JobWriter {
 public:
  JobWriter(const Extent& rows, const JobTerms& terms) : rows_(rows), terms_(terms) {}

  Job write() {
    const Layout& layout = terms_.layout;
    job_.value_bytes = layout.columns.empty() ? terms_.values.size() * sizeof(std::uint32_t) : layout.size;
    const std::string row_body = body(terms_.values, terms_.keep);
    std::string members =
        text("  struct Fetched {", fetched_members_, " };\n", "  Fetched fetch(Index row) const {\n    return {",
             fetched_values_, "};\n  }\n",
             "  Value operator()(Index row, bool& keep) const { return (*this)(row, fetch(row), keep); }\n",
             "  Value operator()(Index row, const Fetched& fetched, bool& keep) const {\n", row_body);
    const std::size_t row_steps = steps_;
    if (const Combiner* combiner = terms_.combiner) {
      const std::size_t count = terms_.values.size();
      for (std::size_t i = 0; i < 2 * count; ++i) {
        parameters_[combiner->combine.parameters[i].get()] = text(i < count ? "a.c" : "b.c", i % count);
      }
      members += text("  Value identity() const {\n", body(call({{}, combiner->identity}, {})));
      members += text("  Value combine(const Value& a, const Value& b) const {\n",
                      body(call(combiner->combine, combiner->combine.parameters)));
      members += "  static Value finish(const Value& value) { return value; }\n";
    }
    // Rows are read in batches to hide the latency of memory. Heavy ones do that by themselves, and compile slowly.
    job_.batch = has_loop_ || steps_ > 200 ? 1 : row_steps > 16 || steps_ > 32 || job_.value_bytes > 16 ? 4 : 16;
    job_.definitions =
        text("struct Traced {\n", value_type(), "  using Result = Value;\n  static constexpr int kBatch = ", job_.batch,
             ";\n", members, fields_, "};\n");
    return std::move(job_);
  }

 private:
  /// Its gaps are members, so that they are written as zeros.
  std::string value_type() const {
    const Layout& layout = terms_.layout;
    if (layout.columns.empty()) return text("  using Value = Key<", terms_.values.size(), ">;\n");
    std::vector<std::size_t> order(layout.columns.size());
    for (std::size_t i = 0; i < order.size(); ++i) order[i] = i;
    std::ranges::sort(order, {}, [&](std::size_t i) { return layout.columns[i].offset; });
    std::string members;
    std::uint32_t end = 0;
    const auto reach = [&](std::uint32_t offset) {
      while (end < offset) {
        const bool is_word = layout.alignment >= 4 && end % 4 == 0 && offset - end >= 4;
        members += text(is_word ? " uint32" : " uint8", " gap", end, ";");
        end += is_word ? 4 : 1;
      }
    };
    for (const std::size_t i : order) {
      reach(layout.columns[i].offset);
      members += text(" ", to_string(layout.columns[i].type), " c", i, ";");
      end += size_of(layout.columns[i].type);
    }
    reach(layout.size);
    return text("  struct alignas(", layout.alignment, is_packed(layout) ? ") [[gnu::packed]] Value {" : ") Value {",
                members, " };\n");
  }

  /// Up to the function's closing brace.
  std::string body(const Terms& results, const Term& keep = nullptr) {
    std::string lines;
    std::unordered_map<const Node*, std::string> names;
    std::unordered_map<std::string, std::string> computed;
    each_node(joined(results, {keep}), [&](const Term& term) {
      std::string value = spelling(term, names);
      if (term->kind == Node::Kind::Load || term->kind == Node::Kind::Call) {
        const auto [known, is_new] =
            computed.try_emplace(text(to_string(term->type), value), text("t", computed.size()));
        if (is_new && term->is_direct_load()) {
          fetched_members_ += text(" ", to_string(term->type), " ", known->second, ";");
          fetched_values_ += text(std::exchange(value, text("fetched.", known->second)), ", ");
        }
        if (is_new) lines += text("    const ", to_string(term->type), " ", known->second, " = ", value, ";\n");
        steps_ += is_new ? 1 : 0;
        value = known->second;
      }
      names.emplace(term.get(), std::move(value));
    });
    if (keep) lines += text("    keep = ", names.at(keep.get()), ";\n");
    lines += "    Value value{};\n";
    for (std::size_t i = 0; i < results.size(); ++i) {
      lines += text("    value.", terms_.layout.columns.empty() ? text("words[", i, "]") : text("c", i), " = ",
                    names.at(results[i].get()), ";\n");
    }
    return lines + "    return value;\n  }\n";
  }

  std::string spelling(const Term& term, const std::unordered_map<const Node*, std::string>& names) {
    const auto operand = [&](std::size_t i) { return names.at(term->operands.at(i).get()); };
    switch (term->kind) {
      case Node::Kind::Row: return "row";
      case Node::Kind::Variable: return parameters_.at(term.get());
      case Node::Kind::Constant: return constant_name(term);
      case Node::Kind::Load:
        return text(term->is_packed ? "load_packed<" : "load<", to_string(term->type), ", ", term->stride, ">(",
                    buffer_name(used_part(*term, rows_)), ", ", term->offset, ", ", operand(0), ")");
      case Node::Kind::Call: break;
    }
    has_loop_ = has_loop_ || !term->buffers.empty();
    std::string out;
    for (auto at = term->pattern.begin(); at != term->pattern.end(); ++at) {
      if (*at == '#') {
        out += buffer_name(term->buffers.at(*++at - '0'));
      } else if (*at != '$') {
        out += *at;
      } else if (*++at == 'T') {
        out += to_string(term->type);
      } else if (*at == '*') {
        for (std::size_t i = 1; i < term->operands.size(); ++i) out += text(i > 1 ? ", " : "", operand(i));
      } else {
        out += operand(*at - '0');
      }
    }
    return out;
  }

  /// Two constants that happen to be equal stay two.
  std::string constant_name(const Term& term) {
    const auto [known, is_new] = parameters_.try_emplace(term.get(), text("k", job_.arguments.size()));
    if (is_new) {
      constants_.push_back(term);
      fields_ += text("  ", to_string(term->type), " ", known->second, ";\n");
      job_.add(to_string(term->type), number_argument(term->type, term->bits));
    }
    return known->second;
  }

  std::string buffer_name(const Region& region) {
    for (const auto& [known, name] : buffers_) {
      if (is_same(known, region)) return name;
    }
    const std::string& name = buffers_.emplace_back(region, text("b", job_.arguments.size())).second;
    fields_ += text("  Span<const uint8> ", name, ";\n");
    job_.add_span("uint8", region);
    return name;
  }

  const Extent& rows_;
  const JobTerms& terms_;
  Job job_{"Traced"};
  std::string fields_;
  std::string fetched_members_;
  std::string fetched_values_;
  std::unordered_map<const Node*, std::string> parameters_;
  Terms constants_;  ///< Keeps the keys of `parameters_` from being reused.
  std::vector<std::pair<Region, std::string>> buffers_;
  std::size_t steps_ = 0;
  bool has_loop_ = false;
};

}  // namespace

Job traced_job(const Work& work, const Extent& rows, JobTerms terms) {
  terms.values = within_one_kernel(work, rows, joined(std::move(terms.values), {terms.keep}),
                                   [&](const JobTerms& part) { return JobWriter{rows, part}.write(); });
  terms.keep = terms.values.back();
  terms.values.pop_back();
  return JobWriter{rows, terms}.write();
}

}  // namespace dc::detail
