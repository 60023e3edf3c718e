// ../kernels.cpp in ISPC. A call does the part from `begin` up to `end` of the grid's outermost axis. This file is
// compiled once for each target, with a SUFFIX that keeps the names apart.
#define PASTE(name, suffix) name##_##suffix
#define NAMED(name, suffix) PASTE(name, suffix)
#define KERNEL(name, ...) export void NAMED(name, SUFFIX)(uniform int begin, uniform int end, __VA_ARGS__)

struct Body {
  float x, y, z, mass;
};

struct Acceleration {
  float x, y, z;
};

KERNEL(copy, const uniform float a[], uniform float c[], uniform int n) {
  foreach (i = begin ... end) c[i] = a[i];
}

KERNEL(mul, const uniform float c[], uniform float b[], uniform int n, uniform float factor) {
  foreach (i = begin ... end) b[i] = factor * c[i];
}

KERNEL(add, const uniform float a[], const uniform float b[], uniform float c[], uniform int n) {
  foreach (i = begin ... end) c[i] = a[i] + b[i];
}

KERNEL(triad, const uniform float b[], const uniform float c[], uniform float a[], uniform int n,
       uniform float factor) {
  foreach (i = begin ... end) a[i] = b[i] + factor * c[i];
}

KERNEL(matmul, const uniform float a[], const uniform float b[], uniform float c[], uniform int n) {
  for (uniform int row = begin; row < end; ++row) {
    foreach (column = 0 ... n) {
      float sum = 0;
      for (uniform int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
      c[row * n + column] = sum;
    }
  }
}

KERNEL(mandelbrot, uniform int counts[], uniform int n, uniform int limit) {
  for (uniform int row = begin; row < end; ++row) {
    const uniform float cy = -1.5f + 3.0f * row / n;
    foreach (column = 0 ... n) {
      const float cx = -2.0f + 3.0f * column / n;
      float x = 0;
      float y = 0;
      int count = 0;
      // `and` spares the test for all lanes being off that `&&` makes between its operands.
      while (and(count < limit, x * x + y * y <= 4.0f)) {
        // Lanes that have left need not keep x and y, as in ISPC's own example.
        unmasked {
          const float next = x * x - y * y + cx;
          y = 2.0f * x * y + cy;
          x = next;
        }
        ++count;
      }
      counts[row * n + column] = count;
    }
  }
}

KERNEL(nbody, const uniform Body bodies[], uniform Acceleration accelerations[], uniform int n) {
  foreach (i = begin ... end) {
    const float x = bodies[i].x;
    const float y = bodies[i].y;
    const float z = bodies[i].z;
    float ax = 0;
    float ay = 0;
    float az = 0;
    for (uniform int j = 0; j < n; ++j) {
      const float dx = bodies[j].x - x;
      const float dy = bodies[j].y - y;
      const float dz = bodies[j].z - z;
      const float inverse = 1.0f / sqrt(dx * dx + dy * dy + dz * dz + 0.01f);
      const float pull = bodies[j].mass * inverse * inverse * inverse;
      ax += dx * pull;
      ay += dy * pull;
      az += dz * pull;
    }
    accelerations[i].x = ax;
    accelerations[i].y = ay;
    accelerations[i].z = az;
  }
}

KERNEL(convolve, const uniform float image[], const uniform float weights[], uniform float result[], uniform int n,
       uniform int radius) {
  const uniform int side = 2 * radius + 1;
  const uniform int stride = n + 2 * radius;
  for (uniform int row = begin; row < end; ++row) {
    foreach (column = 0 ... n) {
      float sum = 0;
      for (uniform int dy = 0; dy < side; ++dy) {
        for (uniform int dx = 0; dx < side; ++dx) {
          sum += weights[dy * side + dx] * image[(row + dy) * stride + column + dx];
        }
      }
      result[row * n + column] = sum;
    }
  }
}

KERNEL(stencil, const uniform float from[], uniform float to[], uniform int n, uniform float center,
       uniform float around) {
  for (uniform int z = begin > 0 ? begin : 1; z < end && z < n - 1; ++z) {
    for (uniform int y = 1; y < n - 1; ++y) {
      foreach (x = 1 ... n - 1) {
        const int i = (z * n + y) * n + x;
        to[i] = center * from[i] +
                around * (from[i - 1] + from[i + 1] + from[i - n] + from[i + n] + from[i - n * n] + from[i + n * n]);
      }
    }
  }
}

static inline float normal_distribution(float d) {
  const float k = 1.0f / (1.0f + 0.2316419f * abs(d));
  const float series =
      k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
  const float tail = 0.39894228f * exp(-0.5f * d * d) * series;
  return d > 0 ? 1.0f - tail : tail;
}

KERNEL(black_scholes, const uniform float prices[], const uniform float strikes[], const uniform float years[],
       uniform float calls[], uniform float puts[], uniform int n, uniform float rate, uniform float volatility) {
  foreach (i = begin ... end) {
    const float spread = volatility * sqrt(years[i]);
    const float d1 = (log(prices[i] / strikes[i]) + (rate + 0.5f * volatility * volatility) * years[i]) / spread;
    const float n1 = normal_distribution(d1);
    const float n2 = normal_distribution(d1 - spread);
    const float price = prices[i];
    const float discounted = strikes[i] * exp(-rate * years[i]);
    calls[i] = price * n1 - discounted * n2;
    puts[i] = discounted * (1.0f - n2) - price * (1.0f - n1);
  }
}

KERNEL(csr_matvec, const uniform int starts[], const uniform int columns[], const uniform float values[],
       const uniform float x[], uniform float y[], uniform int n) {
  foreach (row = begin ... end) {
    const int stop = starts[row + 1];
    float sum = 0;
    for (int k = starts[row]; k < stop; ++k) sum += values[k] * x[columns[k]];
    y[row] = sum;
  }
}

KERNEL(transpose, const uniform float from[], uniform float to[], uniform int n) {
  for (uniform int row = begin; row < end; ++row) {
    foreach (column = 0 ... n) to[column * n + row] = from[row * n + column];
  }
}
