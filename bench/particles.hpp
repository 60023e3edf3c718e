#pragma once

namespace bench {

struct Body {
  float x, y, z, mass;
};

struct Acceleration {
  float x, y, z;
};

}  // namespace bench
