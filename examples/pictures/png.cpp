#include <png.h>

#include <algorithm>
#include <stdexcept>

#include "image.hpp"

namespace {

/// libpng's state for reading or for writing.
class Codec {
 public:
  explicit Codec(bool reads)
      : png((reads ? png_create_read_struct : png_create_write_struct)(
            PNG_LIBPNG_VER_STRING, nullptr,
            [](png_structp, const char* message) { throw std::runtime_error{std::string{"bad PNG: "} + message}; },
            [](png_structp, const char*) {})),
        info(png_create_info_struct(png)),
        reads_(reads) {
    if (info == nullptr) throw std::runtime_error{"libpng does not start"};
    png_set_benign_errors(png, 1);  // A faulty colour profile is dropped.
  }
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  ~Codec() { reads_ ? png_destroy_read_struct(&png, &info, nullptr) : png_destroy_write_struct(&png, &info); }

  png_structp png;
  png_infop info;

 private:
  bool reads_;
};

void read_bytes(png_structp png, png_bytep to, std::size_t size) {
  Bytes& rest = *static_cast<Bytes*>(png_get_io_ptr(png));
  if (size > rest.size()) throw std::runtime_error{"the PNG is truncated"};
  std::copy_n(rest.begin(), size, to);
  rest = rest.subspan(size);
}

void write_bytes(png_structp png, png_bytep from, std::size_t size) {
  auto& file = *static_cast<std::vector<unsigned char>*>(png_get_io_ptr(png));
  file.insert(file.end(), from, from + size);
}

void read_metadata(const Codec& codec, Decoded& decoded) {
  png_bytep bytes = nullptr;
  png_uint_32 size = 0;
  png_charp name = nullptr;
  int compression = 0;
  if (png_get_eXIf_1(codec.png, codec.info, &size, &bytes) != 0) decoded.exif.assign(bytes, bytes + size);
  if (png_get_iCCP(codec.png, codec.info, &name, &compression, &bytes, &size) != 0) {
    decoded.image.icc_profile.assign(bytes, bytes + size);
  } else if (png_get_valid(codec.png, codec.info, PNG_INFO_sRGB) == 0) {
    png_get_gAMA(codec.png, codec.info, &decoded.image.gamma);
  }
}

}  // namespace

Decoded decode_png(Bytes file) {
  const Codec codec{true};
  png_set_read_fn(codec.png, &file, read_bytes);
  png_read_info(codec.png, codec.info);
  png_set_expand(codec.png);  // A palette becomes RGB, small samples 8 bits, and a transparent colour alpha.
  png_set_interlace_handling(codec.png);
  png_read_update_info(codec.png, codec.info);

  Decoded decoded;
  Image& image = decoded.image;
  image.layout = checked_layout(png_get_image_width(codec.png, codec.info), png_get_image_height(codec.png, codec.info),
                                png_get_channels(codec.png, codec.info));
  image.bits = png_get_bit_depth(codec.png, codec.info);
  const std::size_t row_bytes = png_get_rowbytes(codec.png, codec.info);
  std::vector<unsigned char> bytes(row_bytes * image.layout.height);
  std::vector<png_bytep> rows(image.layout.height);
  for (std::size_t row = 0; row < rows.size(); ++row) rows[row] = &bytes[row * row_bytes];
  png_read_image(codec.png, rows.data());
  png_read_end(codec.png, codec.info);
  read_metadata(codec, decoded);

  image.samples.resize(bytes.size() / (image.bits / 8));
  for (std::size_t i = 0; i < image.samples.size(); ++i) {
    image.samples[i] = image.bits == 8 ? bytes[i] : bytes[2 * i] << 8 | bytes[2 * i + 1];
  }
  return decoded;
}

std::vector<unsigned char> encode_png(const Image& image) {
  constexpr int kColorTypes[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GA, PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGBA};
  const Codec codec{false};
  std::vector<unsigned char> file;
  png_set_write_fn(codec.png, &file, write_bytes, [](png_structp) {});
  png_set_compression_level(codec.png, 3);  // Several times quicker than the default, for a few percent in size.
  png_set_IHDR(codec.png, codec.info, image.layout.width, image.layout.height, image.bits,
               kColorTypes[image.layout.channels - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
               PNG_FILTER_TYPE_DEFAULT);
  if (!image.icc_profile.empty()) {
    png_set_iCCP(codec.png, codec.info, "ICC", PNG_COMPRESSION_TYPE_BASE, image.icc_profile.data(),
                 image.icc_profile.size());
  }
  if (image.gamma > 0) png_set_gAMA(codec.png, codec.info, image.gamma);
  png_write_info(codec.png, codec.info);

  std::vector<unsigned char> row;
  for (auto sample = image.samples.begin(); sample != image.samples.end(); row.clear()) {
    for (int i = 0; i < image.layout.row_size(); ++i, ++sample) {
      if (image.bits == 16) row.push_back(*sample >> 8);
      row.push_back(*sample & 0xFF);
    }
    png_write_row(codec.png, row.data());
  }
  png_write_end(codec.png, nullptr);
  return file;
}
