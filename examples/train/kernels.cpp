// All but the matrix products of a network with one hidden layer. A matrix has a row for each example.
#include <dotcompute/kernel.hpp>

using Matrix = dc::Span2D<float>;
using ConstMatrix = dc::Span2D<const float>;

DC_KERNEL void pick_rows(dc::Context ctx, ConstMatrix all, dc::Span<const int> rows, Matrix picked) {
  picked(ctx.global_id.y, ctx.global_id.x) = all(rows[ctx.global_id.y], ctx.global_id.x);
}

DC_KERNEL void add_bias(dc::Context ctx, Matrix values, dc::Span<const float> bias) {
  values(ctx.global_id.y, ctx.global_id.x) += bias[ctx.global_id.x];
}

DC_KERNEL void relu(dc::Context ctx, Matrix values) {
  float& value = values(ctx.global_id.y, ctx.global_id.x);
  value = dc::max(value, 0.F);
}

DC_KERNEL void relu_gradient(dc::Context ctx, ConstMatrix activations, Matrix gradient) {
  if (activations(ctx.global_id.y, ctx.global_id.x) <= 0) gradient(ctx.global_id.y, ctx.global_id.x) = 0;
}

/// Softmax and cross-entropy: each example's loss, and the gradient of the batch's mean loss.
DC_KERNEL void loss_gradient(dc::Context ctx, ConstMatrix scores, dc::Span<const int> rows, dc::Span<const int> classes,
                             dc::Out<float> losses, Matrix gradient) {
  const auto i = ctx.global_id.x;
  const int right = classes[rows[i]];
  float top = scores(i, 0);
  for (int k = 1; k < scores.width(); ++k) top = dc::max(top, scores(i, k));
  float sum = 0;
  for (int k = 0; k < scores.width(); ++k) sum += dc::exp(scores(i, k) - top);
  losses[i] = dc::log(sum) + top - scores(i, right);
  for (int k = 0; k < scores.width(); ++k) {
    gradient(i, k) =
        (dc::exp(scores(i, k) - top) / sum - (k == right ? 1.F : 0.F)) / static_cast<float>(scores.height());
  }
}

DC_KERNEL void sum_columns(dc::Context ctx, ConstMatrix values, dc::Out<float> sums) {
  float sum = 0;
  for (int row = 0; row < values.height(); ++row) sum += values(row, ctx.global_id.x);
  sums[ctx.global_id.x] = sum;
}

DC_KERNEL void gain_speed(dc::Context ctx, dc::Span<float> velocity, dc::Span<const float> gradient,
                          dc::Span<const float> weights, float momentum, float decay) {
  const auto i = ctx.global_id.x;
  velocity[i] = momentum * velocity[i] + gradient[i] + decay * weights[i];
}

DC_KERNEL void descend(dc::Context ctx, dc::Span<float> weights, dc::Span<const float> velocity, float rate) {
  weights[ctx.global_id.x] -= rate * velocity[ctx.global_id.x];
}

DC_KERNEL void best_class(dc::Context ctx, ConstMatrix scores, dc::Out<int> classes) {
  const auto i = ctx.global_id.x;
  int best = 0;
  for (int k = 1; k < scores.width(); ++k) best = scores(i, k) > scores(i, best) ? k : best;
  classes[i] = best;
}
