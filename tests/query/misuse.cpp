/// Each MISUSE is a mistake that must not compile; CMakeLists.txt has the message that it must give. Without one, the
/// file is correct.
#include <dotcompute/query.hpp>

namespace shop {
struct Sale {
  int id;
  float value;
};
}  // namespace shop

#if MISUSE == 7
DC_FIELDS(shop::Sale, id);
#elif MISUSE != 4
DC_FIELDS(shop::Sale, id, value);
#endif

float total(const dc::Recorder& work, const std::vector<shop::Sale>& sales) {
#if MISUSE == 6
  return dc::query(work, std::vector<float>{}).sum();
#endif
  return dc::query(work, sales).sum([](auto sale) {
#if MISUSE == 1
    if (sale.id > 0) return sale.value;
#elif MISUSE == 2
    sale.value = sale.id > 0 ? sale.value : -sale.value;
#elif MISUSE == 3
    sale.value = static_cast<float>(sale.id);
#elif MISUSE == 5
    (void)dc::query(std::declval<dc::Recorder>(), std::span<shop::Sale>{}).select([](shop::Sale own) {
      return own.id;
    });
#endif
    return dc::if_else(sale.id > 0, sale.value, dc::cast<float>(sale.id));
  });
}
