#include "number_kernels.hpp"
