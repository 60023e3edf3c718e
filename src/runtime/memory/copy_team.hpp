#pragma once

#include <cstddef>
#include <memory>

namespace dc::detail {

/// Copies host memory with several threads, since one cannot keep up with a GPU's link. The threads stay at hand
/// between the copies of one team.
class CopyTeam {
 public:
  CopyTeam();
  CopyTeam(const CopyTeam&) = delete;
  CopyTeam& operator=(const CopyTeam&) = delete;
  ~CopyTeam();

  /// The caller takes part, and returns when all is copied.
  void copy(std::byte* to, const std::byte* from, std::size_t bytes);

 private:
  struct Work;

  std::shared_ptr<Work> work_;
};

}  // namespace dc::detail
