// ../kernels.cpp as OpenMP loops. bench_cpu compiles this file when it starts, so that -march=native means the machine
// that is being measured.
#include <cmath>

struct Body {
  float x, y, z, mass;
};

struct Acceleration {
  float x, y, z;
};

extern "C" {

const char* compiler_version = __VERSION__;

void add(const float* a, const float* b, float* sum, int n) {
#pragma omp parallel for simd
  for (int i = 0; i < n; ++i) sum[i] = a[i] + b[i];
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

}  // extern "C"
