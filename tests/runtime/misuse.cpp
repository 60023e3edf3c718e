/// Each MISUSE is a mistake that must not compile; CMakeLists.txt has the message that it must give. Without one, the
/// file is correct.
#include <dotcompute/dotcompute.hpp>
#include <dotcompute/kernel.hpp>

#include <vector>

struct Point {
  float x, y;
};
struct Size {
  float width, height;
};

void use(const dc::Queue& queue, dc::Handle<dc::Span<float>, int, Point> kernel, dc::Buffer<float>& floats,
         [[maybe_unused]] const dc::Buffer<float>& fixed, [[maybe_unused]] dc::Buffer<int>& ints) {
  const dc::Grid grid{1};
  queue.launch(kernel, grid, floats, 1, Point{});
  const dc::Handle<dc::Span2D<float>, dc::Shared<int>> tiled{};
  queue.launch(tiled, grid, floats.view(1, 1), dc::shared<int>(1));
#if MISUSE == 1
  queue.launch(kernel, grid, floats, 1);
#elif MISUSE == 2
  queue.launch(kernel, grid, ints, 1, Point{});
#elif MISUSE == 3
  queue.launch(kernel, grid, fixed, 1, Point{});
#elif MISUSE == 4
  queue.launch(kernel, grid, floats, 1.5, Point{});
#elif MISUSE == 5
  queue.launch(kernel, grid, floats, 1, Size{});
#elif MISUSE == 6
  queue.launch(kernel, grid, floats.write().data(), 1, Point{});
#elif MISUSE == 7
  dc::copy(queue, ints, floats);
#elif MISUSE == 8
  dc::upload(queue, std::vector<float>(1), floats);
#elif MISUSE == 9
  queue.launch(tiled, grid, floats, dc::shared<int>(1));
#elif MISUSE == 10
  queue.launch(tiled, grid, floats.view(1, 1), dc::shared<float>(1));
#elif MISUSE == 11
  queue.launch(tiled, grid, fixed.view(1, 1), dc::shared<int>(1));
#endif
}
