#include "algorithms/expressions/spilling.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "algorithms/passes.hpp"

namespace dc::detail {
namespace {

/// With two more of one call's own, a kernel's seven and a journal, within Metal's 28.
constexpr std::size_t kMostBuffers = 16;
constexpr std::size_t kMostConstants = 192;

struct Needs {
  void add(const Node& node, const Extent& rows) {
    if (node.kind == Node::Kind::Constant) constants.insert(&node);
    for (const Region& whole : node.buffers) {
      const Region part = node.kind == Node::Kind::Load ? used_part(node, rows) : whole;
      buffers.emplace(part.storage.get(), part.offset, part.size);
    }
  }
  void add(const Needs& other) {
    buffers.insert(other.buffers.begin(), other.buffers.end());
    constants.insert(other.constants.begin(), other.constants.end());
  }
  bool fit() const { return buffers.size() <= kMostBuffers && constants.size() <= kMostConstants; }

  std::set<std::tuple<const void*, std::size_t, std::size_t>> buffers;
  std::set<const Node*> constants;
};

class Spiller {
 public:
  Spiller(const Work& work, const Extent& rows, const std::function<Job(const JobTerms&)>& job_for)
      : work_(work), rows_(rows), job_for_(job_for) {}

  Terms fit(const Terms& terms) {
    return squeezed(rewritten(terms, [&](const Term& /*old*/, const Term& rebuilt) {
      return noted(with_operands(rebuilt, squeezed(rebuilt->operands)));
    }));
  }

 private:
  struct Known {
    Term term;  ///< Keeps its address from being reused.
    Needs needs;
    Term spilled;  ///< The load of its value, once that has been computed.
  };

  Needs needs_of(const Terms& terms) const {
    Needs needs;
    for (const Term& term : terms) {
      if (term) needs.add(known_.at(term.get()).needs);
    }
    return needs;
  }

  Term noted(const Term& term) {
    Needs needs = needs_of(term->operands);
    needs.add(*term, rows_);
    known_[term.get()] = {term, std::move(needs), nullptr};
    return term;
  }

  /// Each term fits by itself. Computes runs of them until they all do together.
  Terms squeezed(Terms terms) {
    if (needs_of(terms).fit()) return terms;
    for (Term& term : terms) {
      if (term && known_.at(term.get()).spilled) term = known_.at(term.get()).spilled;
    }
    for (std::size_t first = 0, end = 0; !needs_of(terms).fit(); first = end % terms.size()) {
      Terms run;
      for (end = first; end < terms.size() && (run.empty() || needs_of(joined(run, {terms[end]})).fit()); ++end) {
        if (terms[end]) run.push_back(terms[end]);
      }
      if (const Needs needs = needs_of(run); needs.buffers.size() + needs.constants.size() <= 1) continue;
      spill(run);
      for (std::size_t i = first; i < end; ++i) {
        if (terms[i]) terms[i] = known_.at(terms[i].get()).spilled;
      }
    }
    return terms;
  }

  void spill(const Terms& run) {
    const Layout layout = layout_for(run);
    const Region values = work_.scratch(rows_.capacity, layout.size);
    write_rows(work_, job_for_({run, layout}), rows_, values);
    const Terms stored = loads(values, layout, noted(this_row()));
    for (std::size_t i = 0; i < run.size(); ++i) known_.at(run[i].get()).spilled = noted(stored[i]);
  }

  const Work& work_;
  const Extent& rows_;
  const std::function<Job(const JobTerms&)>& job_for_;
  std::map<const Node*, Known> known_;
};

}  // namespace

Region used_part(const Node& load, const Extent& rows) {
  const Region& whole = load.buffers.front();
  return load.is_direct_load() ? whole.slice(0, rows.capacity, load.stride) : whole;
}

Terms within_one_kernel(const Work& work, const Extent& rows, const Terms& terms,
                        const std::function<Job(const JobTerms&)>& job_for) {
  Needs needs;
  each_node(terms, [&](const Term& term) { needs.add(*term, rows); });
  return needs.fit() ? terms : Spiller{work, rows, job_for}.fit(terms);
}

}  // namespace dc::detail
