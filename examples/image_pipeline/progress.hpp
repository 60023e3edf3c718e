#pragma once

#include <unistd.h>

#include <cstdio>
#include <string>

/// A bar on the standard error. Where that is no terminal, it takes a line for each tenth.
class Progress {
 public:
  explicit Progress(std::size_t total) : total_(total) { draw(); }

  void advance() {
    ++done_;
    if (is_terminal_ || done_ * 10 / total_ != (done_ - 1) * 10 / total_) draw();
  }

  /// Above the bar. A file's name in it cannot steer the terminal.
  void say(std::string line) const {
    for (char& byte : line) byte = static_cast<unsigned char>(byte) < ' ' ? '?' : byte;
    std::fprintf(stderr, "%simage_pipeline: %s\n", is_terminal_ ? "\r\x1b[K" : "", line.c_str());
    if (is_terminal_) draw();
  }

 private:
  void draw() const {
    constexpr std::size_t kWidth = 30;
    std::string bar(kWidth * done_ / total_, '#');
    bar.resize(kWidth, '-');
    std::fprintf(stderr, "%s[%s] %zu/%zu%s", is_terminal_ ? "\r" : "", bar.c_str(), done_, total_,
                 is_terminal_ && done_ < total_ ? "" : "\n");
  }

  const bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  const std::size_t total_;
  std::size_t done_ = 0;
};
