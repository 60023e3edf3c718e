/// Reading JPEG and PNG, and writing PNG. Every failure is a `std::runtime_error`.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "layout.hpp"

using Bytes = std::span<const unsigned char>;

struct Image {
  Layout layout;
  int bits = 8;  ///< Of a sample: 8 or 16.
  std::vector<std::uint16_t> samples;
  std::vector<unsigned char> icc_profile;
  double gamma = 0;  ///< 0 where the file names none.
};

/// Tells the format by the contents, and turns the image the way up that its EXIF data asks for.
Image load_image(const std::string& path);

/// An existing file is replaced only by a complete new one.
void save_png(const Image& image, const std::string& path);

/// The decoders also return the file's EXIF block, if any, which starts with a TIFF header.
struct Decoded {
  Image image;
  std::vector<unsigned char> exif;
};

Decoded decode_jpeg(Bytes file);
Decoded decode_png(Bytes file);
std::vector<unsigned char> encode_png(const Image& image);

/// Refuses sizes that are likelier a damaged header than a picture, before memory is taken for them.
Layout checked_layout(std::uint64_t width, std::uint64_t height, int channels);
