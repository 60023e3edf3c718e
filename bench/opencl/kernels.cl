// ../kernels.cpp and ../group_kernels.cpp in OpenCL C.

typedef struct {
  float x, y, z, mass;
} Body;

typedef struct {
  float x, y, z;
} Acceleration;

kernel void copy(global const float* a, global float* c, int n) {
  const int i = get_global_id(0);
  if (i < n) c[i] = a[i];
}

kernel void mul(global const float* c, global float* b, int n, float factor) {
  const int i = get_global_id(0);
  if (i < n) b[i] = factor * c[i];
}

kernel void add(global const float* a, global const float* b, global float* c, int n) {
  const int i = get_global_id(0);
  if (i < n) c[i] = a[i] + b[i];
}

kernel void triad(global const float* b, global const float* c, global float* a, int n, float factor) {
  const int i = get_global_id(0);
  if (i < n) a[i] = b[i] + factor * c[i];
}

kernel void matmul(global const float* a, global const float* b, global float* c, int n) {
  const int column = get_global_id(0);
  const int row = get_global_id(1);
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
  c[row * n + column] = sum;
}

kernel void mandelbrot(global int* counts, int n, int limit) {
  const int column = get_global_id(0);
  const int row = get_global_id(1);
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

kernel void nbody(global const Body* bodies, global Acceleration* accelerations, int n) {
  const int i = get_global_id(0);
  const float x = bodies[i].x;
  const float y = bodies[i].y;
  const float z = bodies[i].z;
  float ax = 0;
  float ay = 0;
  float az = 0;
  for (int j = 0; j < n; ++j) {
    const float dx = bodies[j].x - x;
    const float dy = bodies[j].y - y;
    const float dz = bodies[j].z - z;
    const float inverse = 1.0f / sqrt(dx * dx + dy * dy + dz * dz + 0.01f);
    const float pull = bodies[j].mass * inverse * inverse * inverse;
    ax += dx * pull;
    ay += dy * pull;
    az += dz * pull;
  }
  accelerations[i] = (Acceleration){ax, ay, az};
}

kernel void convolve(global const float* image, global const float* weights, global float* result, int n, int radius) {
  const int column = get_global_id(0);
  const int row = get_global_id(1);
  const int side = 2 * radius + 1;
  const int stride = n + 2 * radius;
  float sum = 0;
  for (int dy = 0; dy < side; ++dy) {
    for (int dx = 0; dx < side; ++dx) sum += weights[dy * side + dx] * image[(row + dy) * stride + column + dx];
  }
  result[row * n + column] = sum;
}

kernel void stencil(global const float* in, global float* out, int n, float center, float around) {
  const int x = get_global_id(0);
  const int y = get_global_id(1);
  const int z = get_global_id(2);
  if (x > 0 && x < n - 1 && y > 0 && y < n - 1 && z > 0 && z < n - 1) {
    const int i = (z * n + y) * n + x;
    out[i] = center * in[i] + around * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n] + in[i - n * n] + in[i + n * n]);
  }
}

static float normal_distribution(float d) {
  const float k = 1.0f / (1.0f + 0.2316419f * fabs(d));
  const float series =
      k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
  const float tail = 0.39894228f * exp(-0.5f * d * d) * series;
  return d > 0 ? 1.0f - tail : tail;
}

kernel void black_scholes(global const float* prices, global const float* strikes, global const float* years,
                          global float* calls, global float* puts, int n, float rate, float volatility) {
  const int i = get_global_id(0);
  if (i >= n) return;
  const float spread = volatility * sqrt(years[i]);
  const float d1 = (log(prices[i] / strikes[i]) + (rate + 0.5f * volatility * volatility) * years[i]) / spread;
  const float n1 = normal_distribution(d1);
  const float n2 = normal_distribution(d1 - spread);
  const float price = prices[i];
  const float discounted = strikes[i] * exp(-rate * years[i]);
  calls[i] = price * n1 - discounted * n2;
  puts[i] = discounted * (1.0f - n2) - price * (1.0f - n1);
}

kernel void csr_matvec(global const int* starts, global const int* columns, global const float* values,
                       global const float* x, global float* y, int n) {
  const int row = get_global_id(0);
  if (row >= n) return;
  float sum = 0;
  for (int k = starts[row]; k < starts[row + 1]; ++k) sum += values[k] * x[columns[k]];
  y[row] = sum;
}

kernel void transpose(global const float* in, global float* out, int n) {
  const int column = get_global_id(0);
  const int row = get_global_id(1);
  out[column * n + row] = in[row * n + column];
}

kernel __attribute__((reqd_work_group_size(16, 16, 1))) void tiled_matmul(global const float* a, global const float* b,
                                                                          global float* c, int n) {
  local float a_tile[16][16];
  local float b_tile[16][16];
  const int x = get_local_id(0);
  const int y = get_local_id(1);
  const int column = get_global_id(0);
  const int row = get_global_id(1);
  float sum = 0;
  for (int start = 0; start < n; start += 16) {
    a_tile[y][x] = a[row * n + start + x];
    b_tile[y][x] = b[(start + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; ++k) sum += a_tile[y][k] * b_tile[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * n + column] = sum;
}

kernel __attribute__((reqd_work_group_size(256, 1, 1))) void tree_reduction(global const float* values,
                                                                            global float* sums, int n) {
  local float partial[256];
  const int t = get_local_id(0);
  const int i = get_global_id(0);
  partial[t] = i < n ? values[i] : 0.0f;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int stride = 128; stride > 0; stride /= 2) {
    if (t < stride) partial[t] += partial[t + stride];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (t == 0) sums[get_group_id(0)] = partial[0];
}

kernel __attribute__((reqd_work_group_size(256, 1, 1))) void scan(global const float* values, global float* sums,
                                                                  int n) {
  local float partial[256];
  const int t = get_local_id(0);
  const int i = get_global_id(0);
  partial[t] = i < n ? values[i] : 0.0f;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int stride = 1; stride < 256; stride *= 2) {
    const float below = t >= stride ? partial[t - stride] : 0.0f;
    barrier(CLK_LOCAL_MEM_FENCE);
    partial[t] += below;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (i < n) sums[i] = partial[t];
}

kernel __attribute__((reqd_work_group_size(256, 1, 1))) void histogram(global const float* values, global int* counts,
                                                                       int n) {
  local int bins[256];
  const int t = get_local_id(0);
  const int group = get_group_id(0);
  bins[t] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int k = 0; k < 16; ++k) {
    const int i = group * 4096 + k * 256 + t;
    if (i < n) atomic_add(&bins[(int)(values[i] * 256.0f)], 1);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&counts[t], bins[t]);
}

kernel __attribute__((reqd_work_group_size(256, 1, 1))) void dot_product(global const float* a, global const float* b,
                                                                         global float* sums, int n) {
  local float partial[256];
  const int t = get_local_id(0);
  const int items = get_global_size(0);
  float sum = 0;
  for (int i = get_global_id(0); i < n; i += items) sum += a[i] * b[i];
  partial[t] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int stride = 128; stride > 0; stride /= 2) {
    if (t < stride) partial[t] += partial[t + stride];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (t == 0) sums[get_group_id(0)] = partial[0];
}

kernel __attribute__((reqd_work_group_size(256, 1, 1))) void softmax(global const float* in, global float* out, int n) {
  local float partial[256];
  const int t = get_local_id(0);
  const int row = get_group_id(0);
  float largest = in[row * n];
  for (int i = t; i < n; i += 256) largest = fmax(largest, in[row * n + i]);
  partial[t] = largest;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int stride = 128; stride > 0; stride /= 2) {
    if (t < stride) partial[t] = fmax(partial[t], partial[t + stride]);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  largest = partial[0];
  barrier(CLK_LOCAL_MEM_FENCE);
  float sum = 0;
  for (int i = t; i < n; i += 256) sum += exp(in[row * n + i] - largest);
  partial[t] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int stride = 128; stride > 0; stride /= 2) {
    if (t < stride) partial[t] += partial[t + stride];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  sum = partial[0];
  for (int i = t; i < n; i += 256) out[row * n + i] = exp(in[row * n + i] - largest) / sum;
}
