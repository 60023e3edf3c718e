/// Seeded chains of operators against `std::ranges`. DOTCOMPUTE_TEST_SEED is the first seed, and
/// DOTCOMPUTE_TEST_QUERIES how many there are.
#include <cstdlib>
#include <functional>
#include <memory>
#include <numeric>
#include <set>

#include "query/sales.hpp"

namespace dc::test {
namespace {

using Word = std::uint32_t;

struct Record {
  Word a;
  Word b;
  float x;

  auto operator<=>(const Record&) const = default;
  friend std::ostream& operator<<(std::ostream& out, const Record& r) { return out << r.a << ":" << r.b << ":" << r.x; }
};
DC_FIELDS(Record, a, b, x);

/// A formula of a record, as the host and as a query compute it.
struct Formula {
  std::function<Word(const Record&)> host;
  std::function<Expr<Word>(const Traced<Record>&)> traced;
};

class RandomQuery {
 public:
  RandomQuery(const Queue& queue, unsigned seed) : queue_(queue), random_(seed) {}

  void check() {
    auto [rows, expected] = source();
    if (pick(4) == 0) rows = rows.memory_limit(40000 + pick(100000));
    for (int steps = 1 + pick(5); steps > 0; --steps) step(rows, expected);
    SCOPED_TRACE(story_ + "\n" + rows.explain());
    if (pick(3) == 0) {
      const Formula term = formula(2);
      EXPECT_EQ(rows.sum(term.traced), std::transform_reduce(expected.begin(), expected.end(), std::uint64_t{0},
                                                             std::plus<std::uint64_t>{}, term.host));
    } else {
      EXPECT_EQ(pick(2) == 0 ? rows.to_vector() : rows.to_buffer().to_vector(), expected);
    }
  }

 private:
  using Records = std::vector<Record>;

  int pick(int count) { return static_cast<int>(random_() % count); }

  std::pair<Query<Record>, Records> source(int most = 20000) {
    const int length = std::array{pick(3), pick(300), pick(most), pick(most)}[pick(4)];
    auto records = std::make_shared<Records>(length);
    for (Record& each : *records) each = {Word(pick(50)), Word(random_()), static_cast<float>(pick(41) - 20)};
    kept_.push_back(records);
    return {pick(2) == 0 ? query(queue_, *records) : query(queue_, queue_.buffer(*records)), *records};
  }

  template <class Lambda>
  static Formula of(const Lambda& lambda) {
    return {lambda, lambda};
  }

  Formula formula(int depth) {
    const Word number = 1 + pick(40);
    if (depth == 0) {
      return pick(2) == 0 ? of([=](const auto& r) { return r.a + number; })
                          : of([=](const auto& r) { return r.b >> 7; });
    }
    const Formula p = formula(depth - 1);
    const Formula q = formula(pick(depth));
    const auto combined = [&](auto operation) {
      return Formula{[=](const auto& r) { return operation(p.host(r), q.host(r)); },
                     [=](const auto& r) { return operation(p.traced(r), q.traced(r)); }};
    };
    switch (pick(6)) {
      case 0: return combined([](auto u, auto v) { return u - v; });
      case 1: return combined([](auto u, auto v) { return u * v; });
      case 2: return combined([](auto u, auto v) { return u ^ (v << 3); });
      case 3: return combined([](auto u, auto v) { return u / (v | 1U); });
      case 4: return combined([](auto u, auto v) { return dc::max(u, v); });
      default:
        return {[=](const Record& r) { return r.x > 0 ? p.host(r) : q.host(r); },
                [=](const auto& r) { return if_else(r.x > 0, p.traced(r), q.traced(r)); }};
    }
  }

  /// With few values or many.
  Formula key() {
    const Word range = std::array{2, 7, 300, 100000}[pick(4)];
    const Formula whole = formula(pick(2));
    return {[=](const auto& r) { return whole.host(r) % range; },
            [=](const auto& r) { return whole.traced(r) % range; }};
  }

  void step(Query<Record>& rows, Records& expected) {
    const Formula f = key();
    const int kind = pick(10);
    story_ += std::array{"where ",    "where ",    "select ", "take ",     "skip ",
                         "order_by ", "distinct ", "zip ",    "group_by ", "join "}[kind];
    const std::size_t count = pick(2) == 0 ? pick(100) : pick(static_cast<int>(expected.size()) + 2);
    switch (kind) {
      case 0:
      case 1:
        rows = rows.where([=](auto r) { return f.traced(r) % 3 != 1; });
        std::erase_if(expected, [&](const Record& r) { return f.host(r) % 3 == 1; });
        return;
      case 2:
        rows = rows.select([=](auto r) { return make<Record>(f.traced(r), r.a, 1 - r.x); });
        std::ranges::transform(expected, expected.begin(), [&](Record r) { return Record{f.host(r), r.a, 1 - r.x}; });
        return;
      case 3:
        rows = rows.take(count);
        expected = first(expected, count);
        return;
      case 4:
        rows = rows.skip(count);
        expected.erase(expected.begin(), expected.begin() + std::min(count, expected.size()));
        return;
      case 5: return order(rows, expected, f);
      case 6:
        rows = rows.distinct();
        expected =
            only(expected, [seen = std::make_shared<std::set<Record>>()](Record r) { return seen->insert(r).second; });
        return;
      case 7: return zip(rows, expected);
      case 8: return group(rows, expected, f);
      default: return join(rows, expected, f);
    }
  }

  void order(Query<Record>& rows, Records& expected, const Formula& f) {
    if (pick(2) == 0) {
      rows = rows.order_by_descending(f.traced);
      std::ranges::stable_sort(expected, std::greater{}, f.host);
    } else {
      rows = rows.order_by([](auto r) { return r.x; }).then_by(f.traced);
      std::ranges::stable_sort(expected, {}, [&](const Record& r) { return std::pair{r.x, f.host(r)}; });
    }
  }

  void zip(Query<Record>& rows, Records& expected) {
    auto [others, theirs] = source();
    if (pick(2) == 0) step(others, theirs);
    rows = rows.zip(others, [](auto r, auto s) { return make<Record>(r.a, s.b, r.x - s.x); });
    expected = first(expected, theirs.size());
    std::ranges::transform(expected, theirs, expected.begin(),
                           [](Record r, Record s) { return Record{r.a, s.b, r.x - s.x}; });
  }

  static void group(Query<Record>& rows, Records& expected, const Formula& f) {
    rows = rows.group_by(f.traced, [](auto g) {
      return make<Record>(g.key, g.sum([](auto r) { return r.b; }) + g.count(), g.max([](auto r) { return r.x; }));
    });
    std::map<Word, Record> groups;
    for (const Record& r : expected) {
      Record& total = groups.try_emplace(f.host(r), Record{f.host(r), 0, r.x}).first->second;
      total = {total.a, total.b + r.b + 1, std::max(total.x, r.x)};
    }
    expected.clear();
    for (const auto& each : groups) expected.push_back(each.second);
  }

  void join(Query<Record>& rows, Records& expected, const Formula& f) {
    auto [others, theirs] = source(100);
    others = others.take(100);
    theirs = first(theirs, 100);
    if (pick(2) == 0) group(others, theirs, key());
    Records pairs;
    for (const Record& r : expected) {
      const Word wanted = f.host(r);
      for (const Record& s : theirs) {
        if (s.a == wanted) pairs.push_back({r.b, s.b, r.x + s.x});
      }
    }
    const JoinOptions options{pick(3) == 0 ? std::optional<Index>{pairs.size() + pick(3)} : std::nullopt};
    rows = rows.join(
        others, f.traced, [](auto s) { return s.a; }, [](auto r, auto s) { return make<Record>(r.b, s.b, r.x + s.x); },
        options);
    expected = std::move(pairs);
  }

  Queue queue_;
  std::mt19937 random_;
  std::vector<std::shared_ptr<Records>> kept_;
  std::string story_;
};

class RandomQueries : public DeviceTest {};
DC_TEST_ON_EVERY_DEVICE(RandomQueries);

TEST_P(RandomQueries, MatchRanges) {
  const auto setting = [](const char* name, unsigned usual) {
    const char* given = std::getenv(name);
    return given != nullptr ? static_cast<unsigned>(std::stoul(given)) : usual;
  };
  // Each device has seeds of its own, which finds more in the same time.
  const std::string& name = GetParam().name;
  const unsigned start = setting("DOTCOMPUTE_TEST_SEED", 100 * std::accumulate(name.begin(), name.end(), 0U));
  const unsigned count = setting("DOTCOMPUTE_TEST_QUERIES", name == "cpu" || name == "cuda" ? 30 : 6);
  for (unsigned seed = start; seed < start + count; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    RandomQuery{queue(), seed}.check();
  }
}

}  // namespace
}  // namespace dc::test
