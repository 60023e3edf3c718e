#include <array>
#include <cstdint>

#include "fixture.hpp"

namespace dc::test {
namespace {

class Transfer : public DeviceTest {
 protected:
  /// Fills all but the ends, which must keep their zeros.
  template <class T>
  void check_fill(T value) {
    for (const std::size_t count : {1, 1000, 700'001}) {
      auto values = runtime().buffer<T>(count + 2);
      fill(queue(), values.slice(1, count), value);
      std::vector<T> expected(count + 2, value);
      expected.front() = expected.back() = T{};
      EXPECT_TRUE(values.to_vector() == expected) << count << " elements of " << sizeof(T) << " bytes";
    }
  }
};
DC_TEST_ON_EVERY_DEVICE(Transfer);

TEST_P(Transfer, FillsElementsOfAnySize) {
  check_fill<char>('x');
  check_fill<std::int16_t>(0x1234);
  check_fill(types::Rgb{1, 2, 3});
  check_fill(1.5F);
  check_fill(0.1);
  check_fill<std::int64_t>(0x0102030401020304);
  check_fill(std::array<std::int16_t, 3>{7, 7, 7});
  check_fill(std::array<int, 5>{1, 2, 3, 4, 5});
}

TEST_P(Transfer, UploadCopyAndDownloadKeepEveryElement) {
  const std::vector<int> source = counting(1'000'003);
  auto first = runtime().buffer<int>(source.size(), uninitialized);
  auto second = runtime().buffer<int>(source.size(), uninitialized);
  std::vector<int> result(source.size());
  upload(queue(), source, first);
  copy(queue(), first, second);
  download(queue(), second, result).wait();
  EXPECT_TRUE(result == source);
}

TEST_P(Transfer, ALongerDestinationKeepsItsRest) {
  auto values = runtime().buffer(counting(6));
  const std::vector<int> pair{8, 9};
  upload(queue(), pair, values);
  copy(queue(), values.slice(0, 2), values.slice(3, 3));
  std::vector<int> result(7, -1);
  download(queue(), values, result).wait();
  EXPECT_THAT(result, ElementsAre(8, 9, 2, 8, 9, 5, -1));
}

TEST_P(Transfer, RejectsADestinationThatIsTooShort) {
  auto samples = runtime().buffer<float>(8).named("samples");
  auto window = runtime().buffer<float>(4).named("window");
  std::vector<float> host(6);
  EXPECT_THAT([&] { copy(queue(), samples, window); }, refuses("'samples' has 8 elements but 'window' holds 4"));
  EXPECT_THAT([&] { upload(queue(), host, window); }, refuses("the host range has 6 elements but 'window' holds 4"));
  EXPECT_THAT([&] { download(queue(), samples, host); },
              refuses("'samples' has 8 elements but the host range holds 6"));
}

TEST_P(Transfer, RejectsACopyOntoItself) {
  auto samples = runtime().buffer<float>(8).named("samples");
  EXPECT_THAT([&] { copy(queue(), samples.slice(0, 4), samples.slice(3, 4)); }, refuses("overlap in 'samples'"));
}

}  // namespace
}  // namespace dc::test
