#include <cstring>

#include "cpu/threads.hpp"
#include "support/discrete/machine.hpp"

namespace dc::discrete {

Work launch_of(const dc_device* device, const dc_launch& launch) {
  std::vector<Bytes> bindings;
  bindings.reserve(launch.binding_count);
  for (std::uint32_t i = 0; i < launch.binding_count; ++i) bindings.emplace_back(device, launch.bindings[i]);
  std::vector<Line> scalars(launch.scalar_size / sizeof(Line) + 1);
  std::memcpy(scalars.data(), launch.scalars, launch.scalar_size);
  const double item_time = settings.item_milliseconds[device->index];

  return [=] {
    std::vector<void*> addresses;
    std::ranges::transform(bindings, std::back_inserter(addresses), &Bytes::data);
    dc_cpu_launch native{{}, {}, {}, addresses.data(), scalars.data(), launch.fault, launch.tag, launch.shared_bytes};
    dc_cpu_box box;
    double time = item_time;
    for (int axis = 0; axis < 3; ++axis) {
      native.grid_size[axis] = launch.grid_size[axis];
      native.group_size[axis] = launch.group_size[axis];
      native.group_count[axis] = (launch.grid_size[axis] - 1) / launch.group_size[axis] + 1;
      box.begin[axis] = launch.grid_offset[axis];
      box.end[axis] = launch.grid_end[axis];
      time *= static_cast<double>(box.end[axis] - box.begin[axis]);
    }
    const cpu::DefaultFloatMode mode;
    reinterpret_cast<dc_cpu_entry>(launch.kernel)(&native, &box);
    return time;
  };
}

Work copy_of(const dc_device* device, const dc_binding& from, const dc_binding& to) {
  require(from.length == to.length, "a copy's bindings are of one length");
  return [in = Bytes{device, from}, out = Bytes{device, to}] {
    std::memcpy(out.data(), in.data(), in.size());
    return 0.0;
  };
}

Work fill_of(const dc_device* device, const dc_binding& to, const void* pattern, std::size_t size) {
  require(to.offset % size == 0 && to.length % size == 0, "a fill covers whole patterns");
  return [out = Bytes{device, to}, bytes = std::string{static_cast<const char*>(pattern), size}] {
    if (bytes.size() == 1) std::memset(out.data(), bytes[0], out.size());
    for (std::size_t at = 0; bytes.size() > 1 && at < out.size(); at += bytes.size()) {
      std::memcpy(out.data() + at, bytes.data(), bytes.size());
    }
    return 0.0;
  };
}

}  // namespace dc::discrete
