#include "network.hpp"

#include <cmath>

#include "kernels.dc.hpp"

namespace {

constexpr float kMomentum = 0.9F;
constexpr float kWeightDecay = 5e-4F;

dc::Grid grid_of(const ConstMatrix& matrix) { return dc::Grid{matrix.width(), matrix.height()}; }

Matrix new_matrix(const Allocate& allocate, dc::Index rows, dc::Index columns) {
  return allocate(rows * columns).view(rows, columns);
}

}  // namespace

Network::Network(const dc::Runtime& runtime, dc::Index inputs, dc::Index hidden, dc::Index classes,
                 std::mt19937& random)
    : sizes_{inputs, hidden, classes} {
  std::vector<float> initial;
  for (const int layer : {0, 1}) {
    const float bound = std::sqrt(6.F / static_cast<float>(sizes_[layer] + sizes_[layer + 1]));
    std::uniform_real_distribution<float> weight{-bound, bound};
    std::generate_n(std::back_inserter(initial), sizes_[layer] * sizes_[layer + 1], [&] { return weight(random); });
    initial.resize(initial.size() + sizes_[layer + 1]);
  }
  parameters_ = runtime.buffer(initial);
  velocity_ = runtime.buffer<float>(initial.size());
}

std::array<Network::Layer, 2> Network::layers_of(Floats all) const {
  std::array<Layer, 2> layers;
  for (dc::Index layer = 0, first = 0; layer < 2; ++layer) {
    const dc::Index rows = sizes_[layer];
    const dc::Index columns = sizes_[layer + 1];
    layers[layer] = {all.slice(first, rows * columns).view(rows, columns), all.slice(first + rows * columns, columns)};
    first += (rows + 1) * columns;
  }
  return layers;
}

Activations Network::forward(const dc::Recorder& work, const ConstMatrix& inputs, const Allocate& allocate) const {
  const auto [first, second] = layers_of(parameters_);
  const Matrix hidden = new_matrix(allocate, inputs.height(), sizes_[1]);
  const Matrix scores = new_matrix(allocate, inputs.height(), sizes_[2]);
  dc::gemm(work, inputs, first.weights, hidden);
  work.launch(kernels::add_bias, grid_of(hidden), hidden, first.bias);
  work.launch(kernels::relu, grid_of(hidden), hidden);
  dc::gemm(work, hidden, second.weights, scores);
  work.launch(kernels::add_bias, grid_of(scores), scores, second.bias);
  return {inputs, hidden, scores};
}

void Network::classify(const dc::Recorder& work, const ConstMatrix& inputs, const dc::View<int>& classes,
                       const Allocate& allocate) const {
  work.launch(kernels::best_class, dc::Grid{inputs.height()}, forward(work, inputs, allocate).scores, classes);
}

Floats Network::backward(const dc::Recorder& work, const Activations& pass, const Matrix& score_gradient,
                         const Allocate& allocate) const {
  const Floats gradient = allocate(static_cast<dc::Index>(parameters_.size()));
  const auto [first, second] = layers_of(gradient);
  const Matrix hidden_gradient = new_matrix(allocate, pass.hidden.height(), sizes_[1]);
  dc::gemm(work, pass.hidden, score_gradient, second.weights, {.transpose_a = true});
  work.launch(kernels::sum_columns, dc::Grid{sizes_[2]}, score_gradient, second.bias);
  dc::gemm(work, score_gradient, layers_of(parameters_)[1].weights, hidden_gradient, {.transpose_b = true});
  work.launch(kernels::relu_gradient, grid_of(hidden_gradient), pass.hidden, hidden_gradient);
  dc::gemm(work, pass.inputs, hidden_gradient, first.weights, {.transpose_a = true});
  work.launch(kernels::sum_columns, dc::Grid{sizes_[1]}, hidden_gradient, first.bias);
  return gradient;
}

void Network::update(const dc::Recorder& work, const Floats& gradient, float rate) {
  const dc::Grid all{parameters_.size()};
  work.launch(kernels::gain_speed, all, velocity_, gradient, parameters_, kMomentum, kWeightDecay);
  work.launch(kernels::descend, all, parameters_, velocity_, rate);
}
