// blur IN OUT.png [--device SPEC] [--sigma PIXELS]: a Gaussian blur of a JPEG or a PNG.
#include <dotcompute/dotcompute.hpp>

#include <CLI/CLI.hpp>
#include <cstdio>

#include "blur_kernels.dc.hpp"
#include "gaussian.hpp"
#include "image.hpp"

namespace {

dc::Milliseconds blur(const dc::Runtime& runtime, const dc::Queue& queue, Image& image, double sigma) {
  const Layout layout = image.layout;
  const dc::Grid grid{layout.row_size(), layout.height};
  const dc::Buffer<float> weights = queue.buffer(gaussian(sigma));
  dc::Buffer<std::uint16_t> samples = queue.buffer(image.samples);
  dc::Buffer<float> values = runtime.buffer<float>(samples.size(), dc::uninitialized);
  dc::Buffer<float> half_done = runtime.buffer<float>(samples.size(), dc::uninitialized);

  const dc::Milliseconds time = queue.time([&] {
    queue.launch(kernels::premultiply, grid, layout, samples, values);
    queue.launch(kernels::blur_rows, grid, layout, weights, values, half_done);
    queue.launch(kernels::blur_columns, grid, layout, weights, half_done, values);
    queue.launch(kernels::unpremultiply, grid, layout, values, samples, (1 << image.bits) - 1);
  });
  dc::download(queue, samples, image.samples).wait();
  return time;
}

/// A PNG under the name of a JPEG is a slip, and may well be the two arguments in the wrong order.
std::string check_output(const std::string& path) {
  std::string extension = std::filesystem::path{path}.extension();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension.empty() || extension == ".png" ? "" : "the result is a PNG, so its name must end in .png";
}

}  // namespace

int main(int argc, char** argv) try {
  std::string input;
  std::string output;
  std::string device;
  double sigma = 2;
  CLI::App app{"Blurs a picture. Grey, transparency, 16 bits and the colour profile are kept."};
  app.add_option("IN", input, "A JPEG or a PNG")->required();
  app.add_option("OUT", output, "The PNG to write")->required()->check(check_output);
  app.add_option("--device", device, "Such as cpu or cuda:1 (default: the best)");
  app.add_option("--sigma", sigma, "The blur's standard deviation in pixels, from 0.1 to 100")->capture_default_str();
  try {
    app.parse(argc, argv);
    if (!(sigma >= 0.1 && sigma <= 100)) throw CLI::ValidationError{"--sigma", "must be from 0.1 to 100"};
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  const dc::Runtime runtime;
  const dc::Queue queue = runtime.device(device).queue();
  Image image = load_image(input);
  const dc::Milliseconds time = blur(runtime, queue, image, sigma);
  save_png(image, output);
  std::fprintf(stderr, "Blurred %d x %d pixels on %s in %.1f ms\n", image.layout.width, image.layout.height,
               queue.device().info().id.c_str(), time.count());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "blur: %s\n", error.what());
  return 1;
}
