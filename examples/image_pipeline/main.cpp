// image_pipeline IN OUT [--device SPEC]: blurs, sharpens and raises the contrast of a picture, or of a folder of them.
#include <dotcompute/dotcompute.hpp>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <thread>

#include "blur_kernels.dc.hpp"
#include "gaussian.hpp"
#include "image.hpp"
#include "jobs.hpp"
#include "kernels.dc.hpp"
#include "progress.hpp"

namespace {

struct Settings {
  std::string device;
  double sigma = 1;
  float sharpen = 2;
  float contrast = 1.2F;
  std::uint32_t in_flight = std::clamp(std::thread::hardware_concurrency(), 3U, 8U);
  bool report = false;
};

using Samples = dc::Buffer<std::uint16_t>;
using Floats = dc::Buffer<float>;

const dc::Port<Job> kJob{"job"};
const dc::Port<Image> kHeader{"header"};  // All but the samples.
const dc::Port<Samples> kDecoded{"decoded"};
const dc::Port<Floats> kBlurred{"blurred"};
const dc::Port<Samples> kSharpened{"sharpened"};
const dc::Port<Samples> kFinished{"finished"};

dc::Grid grid_of(const Image& image) { return dc::Grid{image.layout.row_size(), image.layout.height}; }
int largest_sample(const Image& image) { return (1 << image.bits) - 1; }

void decode(dc::StageContext& stage) {
  Image image = load_image(stage.get(kJob).input);
  stage.reserve(image.samples.size() * sizeof(std::uint16_t));
  const std::vector<std::uint16_t> samples = std::exchange(image.samples, {});
  stage.set(kDecoded, stage.buffer(samples));
  stage.set(kHeader, std::move(image));
}

void blur(dc::StageContext& stage, const Floats& weights) {
  const Image& image = stage.get(kHeader);
  const Samples& samples = stage.get(kDecoded);
  Floats values = stage.buffer<float>(samples.size(), dc::uninitialized);
  Floats half_done = stage.buffer<float>(samples.size(), dc::uninitialized);
  Floats blurred = stage.buffer<float>(samples.size(), dc::uninitialized);
  stage.work().launch(kernels::premultiply, grid_of(image), image.layout, samples, values);
  stage.work().launch(kernels::blur_rows, grid_of(image), image.layout, weights, values, half_done);
  stage.work().launch(kernels::blur_columns, grid_of(image), image.layout, weights, half_done, blurred);
  stage.set(kBlurred, blurred);
}

void sharpen(dc::StageContext& stage, float amount) {
  const Image& image = stage.get(kHeader);
  Floats values = stage.buffer<float>(stage.get(kBlurred).size(), dc::uninitialized);
  Samples samples = stage.buffer<std::uint16_t>(values.size(), dc::uninitialized);
  stage.work().launch(kernels::sharpen, grid_of(image), image.layout, stage.get(kBlurred), values, amount);
  stage.work().launch(kernels::unpremultiply, grid_of(image), image.layout, values, samples, largest_sample(image));
  stage.set(kSharpened, samples);
}

void contrast(dc::StageContext& stage, float factor) {
  const Image& image = stage.get(kHeader);
  Samples samples = stage.buffer<std::uint16_t>(stage.get(kSharpened).size(), dc::uninitialized);
  stage.work().launch(kernels::contrast, grid_of(image), image.layout, stage.get(kSharpened), samples, factor,
                      largest_sample(image));
  stage.set(kFinished, samples);
}

void encode(dc::StageContext& stage) {
  Image image = stage.get(kHeader);
  stage.reserve(stage.get(kFinished).size_bytes());
  image.samples = stage.get(kFinished).to_vector();
  save_png(image, stage.get(kJob).output);
}

dc::Pipeline make_pipeline(const dc::Runtime& runtime, const Settings& settings) {
  const Floats weights = runtime.buffer(gaussian(settings.sigma));
  const dc::Pipeline pipeline{runtime, {.name = "pictures", .device = settings.device}};
  pipeline.inputs(kJob);
  pipeline.add("decode", decode).reads(kJob).writes(kHeader, kDecoded).parallel();
  pipeline.add_recorded("blur", [=](dc::StageContext& stage) { blur(stage, weights); })
      .reads(kHeader, kDecoded)
      .writes(kBlurred);
  pipeline.add_recorded("sharpen", [=](dc::StageContext& stage) { sharpen(stage, settings.sharpen); })
      .reads(kHeader, kBlurred)
      .writes(kSharpened);
  pipeline.add_recorded("contrast", [=](dc::StageContext& stage) { contrast(stage, settings.contrast); })
      .reads(kHeader, kSharpened)
      .writes(kFinished);
  pipeline.add("encode", encode).reads(kJob, kHeader, kFinished).parallel();
  return pipeline;
}

void print_stages(const dc::PipelineStatistics& statistics) {
  for (const char* name : {"decode", "blur", "sharpen", "contrast", "encode"}) {
    const dc::PipelineStatistics::Totals& stage = statistics.stages.at(name);
    std::printf("%-9s %9.2f ms a picture, %3.0f%% busy, at most %.1f MB\n", name, stage.mean_time().count(),
                100 * stage.utilization(), static_cast<double>(stage.peak_bytes) / 1e6);
  }
}

/// Returns how many pictures have failed.
std::size_t process(const Jobs& jobs, const Settings& settings) {
  const dc::Runtime runtime;
  const std::string device = runtime.device(settings.device).info().id;
  if (std::error_code error; !jobs.folder.empty() && !create_directories(jobs.folder, error) && error) {
    throw std::runtime_error{"cannot make the folder '" + jobs.folder.string() + "': " + error.message()};
  }
  const dc::Pipeline pipeline = make_pipeline(runtime, settings);
  const auto start = std::chrono::steady_clock::now();
  Progress progress{jobs.all.size()};
  for (const std::string& name : jobs.passed_over)
    progress.say("passing over '" + name + "', which is no .jpg or .png file");

  std::size_t started = 0;
  std::size_t failed = 0;
  std::string plan;
  const auto next = [&]() -> std::optional<dc::PortValues> {
    if (started == jobs.all.size()) return std::nullopt;
    return dc::PortValues{}.set(kJob, jobs.all[started++]);
  };
  const auto take = [&](const dc::PipelineResult& result) {
    for (const dc::StageError& error : result.errors) {
      const std::string file = "'" + jobs.all[result.index].input.string() + "'";
      progress.say(error.message.find(file) != std::string::npos ? error.message : file + ": " + error.message);
    }
    if (plan.empty() && !result.graphs.empty()) plan = result.graphs.front().report();
    failed += result ? 0 : 1;
    progress.advance();
  };
  pipeline.stream(next, take, {.in_flight = settings.in_flight});

  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::fprintf(stderr, "Wrote %zu of %zu on %s in %.2f s\n", started - failed, started, device.c_str(), time.count());
  if (settings.report) {
    print_stages(pipeline.statistics());
    std::fputs(plan.c_str(), stdout);
  }
  return failed;
}

void check_range(const char* option, double value, double low, double high) {
  if (!(value >= low && value <= high)) {
    throw CLI::ValidationError{option,
                               "must be from " + CLI::detail::to_string(low) + " to " + CLI::detail::to_string(high)};
  }
}

}  // namespace

int main(int argc, char** argv) try {
  std::string input;
  std::string output;
  Settings settings;
  CLI::App app{"Blurs, sharpens and raises the contrast of pictures. One that fails is reported, and the rest go on."};
  app.option_defaults()->always_capture_default();
  app.add_option("IN", input, "A JPEG or a PNG, or a folder of them")->required();
  app.add_option("OUT", output, "The PNG to write, or a folder")->required();
  app.add_option("--device", settings.device, "Such as cpu or cuda:1 (default: the best)");
  app.add_option("--sigma", settings.sigma, "The blur's standard deviation in pixels, from 0.1 to 100");
  app.add_option("--sharpen", settings.sharpen, "From 0, for none, to 20");
  app.add_option("--contrast", settings.contrast, "A factor from 0 to 20");
  app.add_option("--in-flight", settings.in_flight, "Pictures in memory at once")->check(CLI::Range(1, 256));
  app.add_flag("--report", settings.report, "Prints each stage's time and memory, and what was fused");
  try {
    app.parse(argc, argv);
    check_range("--sigma", settings.sigma, 0.1, 100);
    check_range("--sharpen", settings.sharpen, 0, 20);
    check_range("--contrast", settings.contrast, 0, 20);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return process(list_jobs(input, output), settings) == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "image_pipeline: %s\n", error.what());
  return dynamic_cast<const std::invalid_argument*>(&error) != nullptr ? 2 : 1;
}
