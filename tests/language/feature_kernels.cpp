#include "feature_kernels.hpp"
