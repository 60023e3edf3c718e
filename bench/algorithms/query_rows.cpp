/// Queries in the shape of TPC-H's, beside DuckDB. Both get the same columns of the same types.
#include <algorithm>
#include <random>

#include "duckdb.hpp"
#include "rows.hpp"

namespace bench {
namespace {

constexpr std::size_t kItems = 10'000'000;
constexpr std::size_t kOrders = kItems / 4;

struct Item {
  int order;
  double quantity, price, discount, tax;
  std::int8_t flag, status;
  int shipped;
};
DC_FIELDS(Item, order, quantity, price, discount, tax, flag, status, shipped);

struct Purchase {
  int key;
  int date;
  std::int8_t priority;
};
DC_FIELDS(Purchase, key, date, priority);

/// As in TPC-H, eight of every 32 keys are used.
int order_key(std::size_t order) { return static_cast<int>(order / 8 * 32 + order % 8); }

template <class Row, class... Types>
dc::Query<Row> in_columns(const dc::Queue& queue, const std::vector<Row>& rows, Types Row::*... members) {
  const auto column = [&]<class T>(T Row::* member) {
    std::vector<T> values(rows.size());
    std::ranges::transform(rows, values.begin(), member);
    return queue.buffer(values);
  };
  return dc::query(queue, column(members)...).template as<Row>();
}

template <class... Numbers>
void compare_query(const DuckDb& duck, const std::string& name, const dc::Query<dc::Tuple<Numbers...>>& ours,
                   const std::string& sql) {
  DuckDb::Table theirs;
  std::vector<dc::Tuple<Numbers...>> found;
  const auto times =
      medians(9, {on_host([&] { found = ours.to_vector(); }), on_host([&] { theirs = duck.query(sql); })});
  require(found.size() == theirs.size() && !found.empty(), name);
  for (std::size_t row = 0; row < found.size(); ++row) {
    [&]<std::size_t... Column>(std::index_sequence<Column...>) {
      require((is_near(static_cast<double>(dc::get<Column>(found[row])), theirs[row].at(Column), 1e-11) && ...), name);
    }(std::index_sequence_for<Numbers...>{});
  }
  print({name, kMilliseconds, {Target::TimesFaster, 1}, times[0], times[1], "DuckDB " + duck.version()});
}

}  // namespace

void cpu_queries() {
  const DuckDb duck;
  const dc::Runtime runtime;
  const dc::Queue queue = queue_on(runtime, "cpu");
  std::mt19937 random{1};
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  std::vector<Item> all_items(kItems);
  for (Item& item : all_items) {
    const int shipped = below(2526);
    const double quantity = 1 + below(50);
    const bool is_open = shipped > 1263;
    item = {order_key(below(kOrders)),
            quantity,
            quantity * (90000 + below(120000)) / 100,
            below(11) / 100.0,
            below(9) / 100.0,
            static_cast<std::int8_t>(shipped + below(30) > 1263 ? 'N' : "AR"[below(2)]),
            static_cast<std::int8_t>(is_open ? 'O' : 'F'),
            shipped};
  }
  std::vector<Purchase> all_orders(kOrders);
  for (std::size_t i = 0; i < kOrders; ++i)
    all_orders[i] = {order_key(i), below(2406), static_cast<std::int8_t>(below(5))};

  duck.query("set threads = " + std::to_string(queue.device().info().compute_units));
  duck.query(
      "create table items(ord integer, quantity double, price double, discount double, tax double, flag tinyint, "
      "status tinyint, shipped integer); create table orders(ord integer, day integer, priority tinyint)");
  duck.append("items", kItems, [&](std::size_t i) {
    const Item& r = all_items[i];
    return std::vector<double>{1.0 * r.order, r.quantity,   r.price,        r.discount,
                               r.tax,         1.0 * r.flag, 1.0 * r.status, 1.0 * r.shipped};
  });
  duck.append("orders", kOrders, [&](std::size_t i) {
    return std::vector<double>{1.0 * all_orders[i].key, 1.0 * all_orders[i].date, 1.0 * all_orders[i].priority};
  });
  const auto items = in_columns(queue, all_items, &Item::order, &Item::quantity, &Item::price, &Item::discount,
                                &Item::tax, &Item::flag, &Item::status, &Item::shipped);
  const auto orders = in_columns(queue, all_orders, &Purchase::key, &Purchase::date, &Purchase::priority);
  const auto revenue = [](auto r) { return r.price * (1 - r.discount); };

  const auto report = [=](auto g) {
    const auto quantity = [](auto r) { return r.quantity; };
    const auto price = [](auto r) { return r.price; };
    return dc::tuple(dc::get<0>(g.key), dc::get<1>(g.key), g.sum(quantity), g.sum(price), g.sum(revenue),
                     g.sum([=](auto r) { return revenue(r) * (1 + r.tax); }), g.average(quantity), g.average(price),
                     g.average([](auto r) { return r.discount; }), g.count());
  };
  compare_query(duck, "Q1, 10M rows",
                items.where([](auto r) { return r.shipped <= 2436; })
                    .group_by([](auto r) { return dc::tuple(r.flag, r.status); }, report),
                "select flag, status, sum(quantity), sum(price), sum(price * (1 - discount)), "
                "sum(price * (1 - discount) * (1 + tax)), avg(quantity), avg(price), avg(discount), count(*) "
                "from items where shipped <= 2436 group by flag, status order by flag, status");

  const auto is_wanted = [](auto r) {
    return r.shipped >= 730 && r.shipped < 1095 && r.discount >= 0.05 && r.discount <= 0.07 && r.quantity < 24;
  };
  compare_query(duck, "Q6, 10M rows", items.where(is_wanted).summarize([](auto all) {
    return dc::tuple(all.sum([](auto r) { return r.price * r.discount; }));
  }),
                "select sum(price * discount) from items where shipped >= 730 and shipped < 1095 "
                "and discount between 0.05 and 0.07 and quantity < 24");

  const auto pairs = items.join(
      orders.where([](auto o) { return o.date < 1200; }), [](auto r) { return r.order; }, [](auto o) { return o.key; },
      [=](auto r, auto o) { return dc::tuple(o.priority, revenue(r)); });
  compare_query(
      duck, "Join of 10M with half of 2.5M, grouped",
      pairs.group_by([](auto priority, auto) { return priority; },
                     [](auto g) { return dc::tuple(g.key, g.sum([](auto, auto value) { return value; }), g.count()); }),
      "select priority, sum(price * (1 - discount)), count(*) from items join orders using (ord) "
      "where day < 1200 group by priority order by priority");
}

}  // namespace bench
