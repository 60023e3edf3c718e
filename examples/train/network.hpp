/// A network with one hidden layer. Its passes only record, and so serve a queue, a graph and a pipeline alike.
#pragma once

#include <dotcompute/dotcompute.hpp>

#include <functional>
#include <random>

using Floats = dc::Buffer<float>;
using Matrix = dc::View2D<float>;
using ConstMatrix = dc::View2D<const float>;
/// Gives a pass so many floats to work in.
using Allocate = std::function<Floats(dc::Index)>;

struct Activations {
  ConstMatrix inputs;
  Matrix hidden;
  Matrix scores;
};

class Network {
 public:
  Network(const dc::Runtime& runtime, dc::Index inputs, dc::Index hidden, dc::Index classes, std::mt19937& random);

  Activations forward(const dc::Recorder& work, const ConstMatrix& inputs, const Allocate& allocate) const;
  /// Writes the most likely class of each row.
  void classify(const dc::Recorder& work, const ConstMatrix& inputs, const dc::View<int>& classes,
                const Allocate& allocate) const;
  /// The gradient of all parameters, from that of the scores.
  Floats backward(const dc::Recorder& work, const Activations& pass, const Matrix& score_gradient,
                  const Allocate& allocate) const;
  void update(const dc::Recorder& work, const Floats& gradient, float rate);

 private:
  struct Layer {
    Matrix weights;
    dc::View<float> bias;
  };

  /// Parameters, their gradients and their velocities are each one buffer, which this cuts up.
  std::array<Layer, 2> layers_of(Floats all) const;

  std::array<dc::Index, 3> sizes_;
  Floats parameters_;
  Floats velocity_;
};
