#include "system/machine.hpp"

#include <mach/mach.h>
#include <sys/sysctl.h>

#include <algorithm>
#include <initializer_list>

namespace dc::system {
namespace {

std::string text_of(const char* name, const char* fallback) {
  char text[256] = {};
  std::size_t size = sizeof text - 1;
  return sysctlbyname(name, text, &size, nullptr, 0) == 0 && text[0] != '\0' ? text : fallback;
}

/// Zero if there is no such number.
int number_of(const char* name) {
  int number = 0;
  std::size_t size = sizeof number;
  return sysctlbyname(name, &number, &size, nullptr, 0) == 0 ? number : 0;
}

bool has_all(std::initializer_list<const char*> features) {
  return std::ranges::all_of(
      features, [](const char* feature) { return number_of((std::string{"hw.optional."} + feature).c_str()) != 0; });
}

}  // namespace

std::string processor_name() { return text_of("machdep.cpu.brand_string", "CPU"); }

// Apple's own processors have no such entry.
std::string processor_vendor() { return text_of("machdep.cpu.vendor", "Apple"); }

// The kernel turns AVX-512 on for a thread at its first use, so the processor's own registers would deny it.
int x86_level() {
#ifdef __x86_64__
  constexpr bool kIsX86 = true;
#else
  constexpr bool kIsX86 = false;
#endif
  if (!kIsX86) return 0;
  if (!has_all({"avx2_0", "bmi1", "bmi2", "f16c", "fma"})) return 1;
  return has_all({"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"}) ? 4 : 3;
}

int usable_processors() { return std::max(number_of("hw.activecpu"), 1); }

/// macOS has no public call for it.
std::optional<double> processor_celsius(const std::string& /*sensors*/) { return std::nullopt; }

std::uint64_t free_memory_bytes() {
  vm_statistics64_data_t pages{};
  mach_msg_type_number_t count = HOST_VM_INFO64_COUNT;
  const mach_port_t host = mach_host_self();
  host_statistics64(host, HOST_VM_INFO64, reinterpret_cast<host_info64_t>(&pages), &count);
  mach_port_deallocate(mach_task_self(), host);
  return (std::uint64_t{pages.free_count} + pages.inactive_count) * vm_kernel_page_size;
}

// macOS gives huge pages only to a mapping that asks when it is made, and on Apple silicon to none.
void prefer_huge_pages(void* /*start*/, std::size_t /*bytes*/) {}

std::string operating_system() {
  return "macOS " + text_of("kern.osproductversion", "?") + " (" + text_of("kern.osversion", "?") + "), " +
         text_of("hw.model", "?") + ", " + text_of("hw.machine", "?") +
         (number_of("sysctl.proc_translated") != 0 ? " under Rosetta" : "");
}

}  // namespace dc::system
