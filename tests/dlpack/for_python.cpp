/// What test_dlpack.py calls through ctypes. A function that fails returns null and leaves its message in `failure`.
#include <dotcompute/dotcompute.hpp>

#include <complex>
#include <cstdint>
#include <map>
#include <string>

#include "kernels.dc.hpp"

namespace {

std::string last_failure;
bool is_taken = false;

dc::Queue& queue_of(const std::string& device) {
  static const dc::Runtime runtime;
  static std::map<std::string, dc::Queue> queues;
  if (!queues.contains(device)) queues.emplace(device, runtime.device(device).queue());
  return queues.at(device);
}

template <class Action>
void* with_tensor(void* tensor, bool is_versioned, const Action& action) {
  is_taken = false;
  try {
    if (is_versioned) return action(static_cast<DLManagedTensorVersioned*>(tensor));
    return action(static_cast<DLManagedTensor*>(tensor));
  } catch (const dc::Error& error) {
    last_failure = error.what();
    return nullptr;
  }
}

/// From here on the tensor is the library's, whatever fails later.
template <class Imported>
Imported taken(Imported imported) {
  is_taken = true;
  return imported;
}

template <class T, class Tensor>
Tensor* round_trip(const dc::Queue& queue, Tensor* tensor) {
  return dc::to_dlpack<Tensor>(queue, taken(dc::from_dlpack<T>(queue, tensor)));
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

const char* failure() { return last_failure.c_str(); }

bool has_taken() { return is_taken; }

/// Imports a vector, and fails to export it.
void* misshape(const char* device, void* tensor, bool is_versioned) {
  return with_tensor(tensor, is_versioned, [&]<class Tensor>(Tensor* given) -> void* {
    return dc::to_dlpack<Tensor>(queue_of(device), taken(dc::from_dlpack<float>(queue_of(device), given)), {99});
  });
}

void* stream(const char* device) { return queue_of(device).native_handle(); }

/// Adds 10 y + x to a matrix, and gives it back.
void* number(const char* device, void* tensor, bool is_versioned) {
  return with_tensor(tensor, is_versioned, [&]<class Tensor>(Tensor* given) -> void* {
    const dc::Queue& queue = queue_of(device);
    const dc::View2D<float> cells = taken(dc::from_dlpack<float, 2>(queue, given));
    queue.launch(kernels::number, dc::Grid{cells.width(), cells.height()}, cells);
    return dc::to_dlpack<Tensor>(queue, cells);
  });
}

/// A new buffer of 2 x 3 x 4 sevens.
void* sevens(const char* device, void* /*tensor*/, bool is_versioned) {
  return with_tensor(nullptr, is_versioned, [&]<class Tensor>(Tensor* /*none*/) -> void* {
    const dc::Queue& queue = queue_of(device);
    dc::Buffer<float> values = queue.buffer<float>(24);
    queue.launch(kernels::increase, dc::Grid{24}, values, 7.0F);
    return dc::to_dlpack<Tensor>(queue, values, {2, 3, 4});
  });
}

/// Gives a tensor back with one axis.
void* flatten(const char* device, void* tensor, bool is_versioned, const char* type) {
  return with_tensor(tensor, is_versioned, [&](auto* given) -> void* {
    const dc::Queue& queue = queue_of(device);
    const std::string name = type;
    if (name == "bool") return round_trip<bool>(queue, given);
    if (name == "uint8") return round_trip<std::uint8_t>(queue, given);
    if (name == "int64") return round_trip<std::int64_t>(queue, given);
    if (name == "float16") return round_trip<dc::half>(queue, given);
    if (name == "bfloat16") return round_trip<dc::bfloat16>(queue, given);
    if (name == "complex64") return round_trip<std::complex<float>>(queue, given);
    return round_trip<double>(queue, given);
  });
}
}
#pragma GCC visibility pop
