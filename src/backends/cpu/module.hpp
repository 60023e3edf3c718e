#pragma once

#include <dotcompute/code_abi.h>

#include <string_view>

namespace dc::cpu {

/// A shared object loaded from memory.
class Module {
 public:
  explicit Module(std::string_view code);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  dc_cpu_entry entry(const char* symbol) const;

 private:
  void* library_ = nullptr;
  int file_ = -1;  ///< Kept open while there are few modules, so that a debugger can read the code.
};

}  // namespace dc::cpu
