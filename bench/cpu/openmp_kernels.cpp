// ../kernels.cpp as OpenMP loops. bench_cpu compiles this file when it starts, so that -march=native means the machine
// that is being measured.
#include <cmath>

struct Body {
  float x, y, z, mass;
};

struct Acceleration {
  float x, y, z;
};

namespace {

inline float normal_distribution(float d) {
  const float k = 1.0f / (1.0f + 0.2316419f * std::fabs(d));
  const float series =
      k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
  const float tail = 0.39894228f * std::exp(-0.5f * d * d) * series;
  return d > 0 ? 1.0f - tail : tail;
}

}  // namespace

extern "C" {

const char* compiler_version = __VERSION__;

void copy(const float* a, float* c, int n) {
#pragma omp parallel for simd
  for (int i = 0; i < n; ++i) c[i] = a[i];
}

void mul(const float* c, float* b, int n, float factor) {
#pragma omp parallel for simd
  for (int i = 0; i < n; ++i) b[i] = factor * c[i];
}

void add(const float* a, const float* b, float* c, int n) {
#pragma omp parallel for simd
  for (int i = 0; i < n; ++i) c[i] = a[i] + b[i];
}

void triad(const float* b, const float* c, float* a, int n, float factor) {
#pragma omp parallel for simd
  for (int i = 0; i < n; ++i) a[i] = b[i] + factor * c[i];
}

void matmul(const float* a, const float* b, float* c, int n) {
#pragma omp parallel for
  for (int row = 0; row < n; ++row) {
#pragma omp simd
    for (int column = 0; column < n; ++column) {
      float sum = 0;
      for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
      c[row * n + column] = sum;
    }
  }
}

void mandelbrot(int* counts, int n, int limit) {
  // Rows differ in cost, and a static schedule would leave cores idle.
#pragma omp parallel for schedule(dynamic)
  for (int row = 0; row < n; ++row) {
#pragma omp simd
    for (int column = 0; column < n; ++column) {
      const float cx = -2.0f + 3.0f * column / n;
      const float cy = -1.5f + 3.0f * row / n;
      float x = 0;
      float y = 0;
      int count = 0;
      while (count < limit && x * x + y * y <= 4.0f) {
        const float next = x * x - y * y + cx;
        y = 2.0f * x * y + cy;
        x = next;
        ++count;
      }
      counts[row * n + column] = count;
    }
  }
}

void nbody(const Body* bodies, Acceleration* accelerations, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; ++i) {
    const float x = bodies[i].x;
    const float y = bodies[i].y;
    const float z = bodies[i].z;
    float ax = 0;
    float ay = 0;
    float az = 0;
    // g++ vectorises only an innermost loop here. This lets it reorder the sums, which the other contestants may not.
#pragma omp simd reduction(+ : ax, ay, az)
    for (int j = 0; j < n; ++j) {
      const float dx = bodies[j].x - x;
      const float dy = bodies[j].y - y;
      const float dz = bodies[j].z - z;
      const float inverse = 1.0f / std::sqrt(dx * dx + dy * dy + dz * dz + 0.01f);
      const float pull = bodies[j].mass * inverse * inverse * inverse;
      ax += dx * pull;
      ay += dy * pull;
      az += dz * pull;
    }
    accelerations[i] = {ax, ay, az};
  }
}

void convolve(const float* image, const float* weights, float* result, int n, int radius) {
  const int side = 2 * radius + 1;
  const int stride = n + 2 * radius;
#pragma omp parallel for
  for (int row = 0; row < n; ++row) {
#pragma omp simd
    for (int column = 0; column < n; ++column) {
      float sum = 0;
      for (int dy = 0; dy < side; ++dy) {
        for (int dx = 0; dx < side; ++dx) sum += weights[dy * side + dx] * image[(row + dy) * stride + column + dx];
      }
      result[row * n + column] = sum;
    }
  }
}

void stencil(const float* in, float* out, int n, float center, float around) {
#pragma omp parallel for collapse(2)
  for (int z = 1; z < n - 1; ++z) {
    for (int y = 1; y < n - 1; ++y) {
#pragma omp simd
      for (int x = 1; x < n - 1; ++x) {
        const int i = (z * n + y) * n + x;
        out[i] =
            center * in[i] + around * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n] + in[i - n * n] + in[i + n * n]);
      }
    }
  }
}

void black_scholes(const float* prices, const float* strikes, const float* years, float* calls, float* puts, int n,
                   float rate, float volatility) {
#pragma omp parallel for simd
  for (int i = 0; i < n; ++i) {
    const float spread = volatility * std::sqrt(years[i]);
    const float d1 = (std::log(prices[i] / strikes[i]) + (rate + 0.5f * volatility * volatility) * years[i]) / spread;
    const float n1 = normal_distribution(d1);
    const float n2 = normal_distribution(d1 - spread);
    const float price = prices[i];
    const float discounted = strikes[i] * std::exp(-rate * years[i]);
    calls[i] = price * n1 - discounted * n2;
    puts[i] = discounted * (1.0f - n2) - price * (1.0f - n1);
  }
}

void csr_matvec(const int* starts, const int* columns, const float* values, const float* x, float* y, int n) {
#pragma omp parallel for
  for (int row = 0; row < n; ++row) {
    float sum = 0;
    for (int k = starts[row]; k < starts[row + 1]; ++k) sum += values[k] * x[columns[k]];
    y[row] = sum;
  }
}

void transpose(const float* in, float* out, int n) {
#pragma omp parallel for
  for (int row = 0; row < n; ++row) {
#pragma omp simd
    for (int column = 0; column < n; ++column) out[column * n + row] = in[row * n + column];
  }
}

}  // extern "C"
