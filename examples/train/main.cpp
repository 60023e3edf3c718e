// train FEATURES LABELS [--device SPEC]: fits a small network to a data set, and times it at classifying.
#include <CLI/CLI.hpp>
#include <cmath>
#include <cstdio>
#include <numbers>
#include <numeric>

#include "kernels.dc.hpp"
#include "network.hpp"
#include "split.hpp"

namespace {

struct Settings {
  std::string device;
  int epochs = 20;
  int hidden = 128;
  int batch = 32;
  double rate = 0;
  std::uint32_t seed = 1;
};

struct Batch {
  dc::View<const int> rows;
  dc::View<float> losses;
  float rate;
  bool ends_epoch;
};

const dc::Port<Batch> kBatch{"batch"};
const dc::Port<Activations> kActivations{"activations"};
const dc::Port<Floats> kGradient{"gradient"};
const dc::Port<std::optional<double>> kAccuracy{"accuracy"};

Allocate allocator_of(dc::StageContext& stage) {
  return [&stage](dc::Index count) { return stage.buffer<float>(count, dc::uninitialized); };
}

class Trainer {
 public:
  Trainer(const Split& split, const Settings& settings, std::mt19937& random)
      : split_(split),
        settings_(settings),
        random_(random),
        training_(runtime_.buffer(split.training.values)),
        classes_(runtime_.buffer(split.training.classes)),
        held_out_(runtime_.buffer(split.held_out.values)),
        network_(runtime_, width(), settings.hidden, static_cast<dc::Index>(split.classes), random) {
    pipeline_.inputs(kBatch);
    pipeline_.outputs(kAccuracy);
    pipeline_.add_recorded("forward", std::bind_front(&Trainer::forward, this)).reads(kBatch).writes(kActivations);
    pipeline_.add_recorded("backward", std::bind_front(&Trainer::backward, this))
        .reads(kBatch, kActivations)
        .writes(kGradient);
    pipeline_.add_recorded("update", std::bind_front(&Trainer::update, this)).reads(kBatch, kGradient);
    pipeline_.add("validate", std::bind_front(&Trainer::validate, this))
        .reads(kBatch)
        .writes(kAccuracy)
        .after("update");
  }

  const dc::Device& device() const { return device_; }

  /// Returns the mean loss, and the share of the held-out rows that are then classified right.
  std::pair<double, double> run_epoch(int epoch) {
    std::vector<int> order(classes_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random_);
    const dc::Buffer<int> rows = runtime_.buffer(order);
    Floats losses = runtime_.buffer<float>(order.size());
    const auto rate =
        static_cast<float>(settings_.rate * (1 + std::cos(std::numbers::pi * epoch / settings_.epochs)) / 2);

    // Batches of nearly one size, since a tiny last one would count as much as a full one.
    const std::size_t batches = (order.size() + settings_.batch - 1) / settings_.batch;
    std::optional<double> accuracy;
    for (std::size_t i = 0; i < batches; ++i) {
      const std::size_t first = i * order.size() / batches;
      const std::size_t count = (i + 1) * order.size() / batches - first;
      const Batch batch{rows.slice(first, count), losses.slice(first, count), rate, i + 1 == batches};
      accuracy = pipeline_.run(dc::PortValues{}.set(kBatch, batch)).get(kAccuracy);
    }
    const std::vector<float> all = losses.to_vector();
    return {std::accumulate(all.begin(), all.end(), 0.0) / static_cast<double>(all.size()), accuracy.value()};
  }

  /// Replays one graph on one slice of the training rows after another. Returns the rows of a batch, and the rate.
  std::pair<dc::Index, double> time_inference() const {
    const dc::Index rows = std::min<dc::Index>(64, static_cast<dc::Index>(classes_.size()));
    const auto batch = [&](dc::Index index) {
      return training_.slice(index % (static_cast<dc::Index>(classes_.size()) / rows) * rows * width(), rows * width());
    };
    const dc::Graph graph{device_, {.name = "inference"}};
    network_.classify(graph, batch(0).view(rows, width()), runtime_.buffer<int>(rows),
                      [&](dc::Index count) { return graph.temporary<float>(count); });
    const dc::Queue queue = device_.queue();
    auto run = [&, next = dc::Index{0}](int count) mutable {
      for (int i = 0; i < count; ++i) queue.run(graph, {.rebind = {dc::rebind(batch(0), batch(next++))}});
      queue.wait();
      return count;
    };
    run(10);
    const auto start = std::chrono::steady_clock::now();
    std::chrono::duration<double> time{};
    double batches = 0;
    for (; time.count() < 0.25; time = std::chrono::steady_clock::now() - start) batches += run(100);
    return {rows, batches / time.count()};
  }

 private:
  dc::Index width() const { return static_cast<dc::Index>(split_.width); }

  void forward(dc::StageContext& stage) const {
    const dc::View<const int>& rows = stage.get(kBatch).rows;
    const Matrix inputs = stage.buffer<float>(rows.size() * width(), dc::uninitialized).view(rows.size(), width());
    stage.work().launch(kernels::pick_rows, dc::Grid{width(), rows.size()}, training_.view(classes_.size(), width()),
                        rows, inputs);
    stage.set(kActivations, network_.forward(stage.work(), inputs, allocator_of(stage)));
  }

  void backward(dc::StageContext& stage) const {
    const Batch& batch = stage.get(kBatch);
    const Activations& pass = stage.get(kActivations);
    const Matrix gradient = stage.buffer<float>(batch.rows.size() * split_.classes, dc::uninitialized)
                                .view(batch.rows.size(), split_.classes);
    stage.work().launch(kernels::loss_gradient, dc::Grid{batch.rows.size()}, pass.scores, batch.rows, classes_,
                        batch.losses, gradient);
    stage.set(kGradient, network_.backward(stage.work(), pass, gradient, allocator_of(stage)));
  }

  void update(dc::StageContext& stage) { network_.update(stage.work(), stage.get(kGradient), stage.get(kBatch).rate); }

  void validate(dc::StageContext& stage) const {
    if (!stage.get(kBatch).ends_epoch) return stage.set(kAccuracy, std::nullopt);
    const std::vector<int>& right = split_.held_out.classes;
    dc::Buffer<int> found = stage.buffer<int>(right.size(), dc::uninitialized);
    network_.classify(stage.queue(), held_out_.view(right.size(), width()), found, allocator_of(stage));
    const double hits =
        std::inner_product(right.begin(), right.end(), found.read().begin(), 0.0, std::plus{}, std::equal_to{});
    stage.set(kAccuracy, hits / static_cast<double>(right.size()));
  }

  const Split& split_;
  const Settings& settings_;
  std::mt19937& random_;
  const dc::Runtime runtime_;
  const dc::Device device_ = runtime_.device(settings_.device);
  const Floats training_;
  const dc::Buffer<int> classes_;
  const Floats held_out_;
  Network network_;
  const dc::Pipeline pipeline_{runtime_, {.name = "training", .device = settings_.device}};
};

void train(const Split& split, const Settings& settings, std::mt19937& random) {
  Trainer trainer{split, settings, random};
  std::printf("%zu rows to train on and %zu held out, with %zu features and %zu classes, on %s\n",
              split.training.classes.size(), split.held_out.classes.size(), split.width, split.classes,
              trainer.device().info().id.c_str());
  if (const auto unknown = std::ranges::count(split.held_out.classes, -1); unknown != 0) {
    std::fprintf(stderr, "train: %td held-out rows have a label that no training row has, and count as wrong\n",
                 unknown);
  }
  double accuracy = 0;
  for (int epoch = 0; epoch < settings.epochs; ++epoch) {
    double loss = 0;
    std::tie(loss, accuracy) = trainer.run_epoch(epoch);
    if (!std::isfinite(loss)) throw std::runtime_error{"the loss has grown beyond all bounds; try a lower --rate"};
    std::printf("Epoch %2d: loss %.4f, held out %.2f%%\n", epoch + 1, loss, 100 * accuracy);
    std::fflush(stdout);
  }
  std::printf("Held-out accuracy: %.2f%%\n", 100 * accuracy);
  const auto [rows, rate] = trainer.time_inference();
  std::printf("Inference: %.0f batches a second, of %d rows each\n", rate, static_cast<int>(rows));
}

}  // namespace

int main(int argc, char** argv) try {
  std::string features;
  std::string labels;
  std::vector<std::string> test;
  Settings settings;
  CLI::App app{"Trains a network with one hidden layer to classify rows. Files are .npy or IDX, gzipped or not."};
  app.option_defaults()->always_capture_default();
  app.add_option("FEATURES", features, "Numbers, whose first axis counts the rows")->required();
  app.add_option("LABELS", labels, "A whole number for each row, or one-hot rows")->required();
  app.add_option("--test", test, "The features and labels to hold out (default: a random fifth)")
      ->expected(2)
      ->allow_extra_args(false)
      ->default_str("");
  app.add_option("--device", settings.device, "Such as cpu or cuda:1 (default: the best)");
  app.add_option("--epochs", settings.epochs)->check(CLI::Range(1, 100000));
  app.add_option("--hidden", settings.hidden, "Units in the hidden layer")->check(CLI::Range(1, 65536));
  app.add_option("--batch", settings.batch, "The most rows in a step")->check(CLI::Range(1, 1 << 20));
  app.add_option("--rate", settings.rate,
                 "The learning rate at the start (default: 0.05, and less for a batch below 32)")
      ->default_str("");
  app.add_option("--seed", settings.seed);
  try {
    app.parse(argc, argv);
    if (app.count("--rate") == 0) settings.rate = 0.05 * std::min(settings.batch / 32.0, 1.0);
    if (!(settings.rate > 0 && settings.rate <= 100))
      throw CLI::ValidationError{"--rate", "must be above 0, and at most 100"};
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  std::mt19937 random{settings.seed};
  const std::optional<DataSet> held_out = test.empty() ? std::nullopt : std::optional{read_data_set(test[0], test[1])};
  train(split_data(read_data_set(features, labels), held_out, random), settings, random);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "train: %s\n", error.what());
  return 1;
}
