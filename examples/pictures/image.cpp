#include "image.hpp"

#include <libexif/exif-data.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <utility>

namespace {

namespace fs = std::filesystem;

/// 1 to 8, where 1 is upright.
int orientation_of(Bytes exif) {
  std::vector<unsigned char> block = {'E', 'x', 'i', 'f', 0, 0};
  std::ranges::copy(exif, std::back_inserter(block));
  const std::unique_ptr<ExifData, void (*)(ExifData*)> data{exif_data_new_from_data(block.data(), block.size()),
                                                            exif_data_unref};
  const ExifEntry* entry = data ? exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 1;
  return exif_get_short(entry->data, exif_data_get_byte_order(data.get()));
}

void turn_upright(Image& image, int orientation) {
  if (orientation < 2 || orientation > 8) return;
  const bool mirror_x = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool mirror_y = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const bool transpose = orientation >= 5;
  const Layout stored = image.layout;
  if (transpose) std::swap(image.layout.width, image.layout.height);

  std::vector<std::uint16_t> upright(image.samples.size());
  auto next = upright.begin();
  for (std::size_t row = 0; std::cmp_less(row, image.layout.height); ++row) {
    for (std::size_t column = 0; std::cmp_less(column, image.layout.width); ++column) {
      std::size_t x = transpose ? row : column;
      std::size_t y = transpose ? column : row;
      if (mirror_x) x = stored.width - 1 - x;
      if (mirror_y) y = stored.height - 1 - y;
      next = std::copy_n(&image.samples[(y * stored.width + x) * stored.channels], stored.channels, next);
    }
  }
  image.samples = std::move(upright);
}

Decoded decode(const std::string& path) {
  if (fs::is_directory(path)) throw std::runtime_error{"it is a folder"};
  std::ifstream stream{path, std::ios::binary};
  if (!stream) throw std::runtime_error{std::strerror(errno)};
  const std::string file{std::istreambuf_iterator{stream}, {}};
  const Bytes bytes{reinterpret_cast<const unsigned char*>(file.data()), file.size()};
  if (file.empty()) throw std::runtime_error{"the file is empty"};
  if (file.starts_with("\xFF\xD8")) return decode_jpeg(bytes);
  if (file.starts_with("\x89PNG")) return decode_png(bytes);
  throw std::runtime_error{"it is neither a JPEG nor a PNG; convert it to one of them"};
}

void write_file(const fs::path& path, Bytes bytes) {
  std::ofstream stream{path, std::ios::binary};
  stream.write(reinterpret_cast<const char*>(bytes.data()), static_cast<std::streamsize>(bytes.size()));
  stream.close();
  if (!stream) throw std::system_error{errno, std::generic_category()};
}

}  // namespace

Layout checked_layout(std::uint64_t width, std::uint64_t height, int channels) {
  if (width * height > 500'000'000) {
    throw std::runtime_error{"it has " + std::to_string(width) + " x " + std::to_string(height) +
                             " pixels, and the limit is 500 million"};
  }
  return {static_cast<int>(width), static_cast<int>(height), channels};
}

Image load_image(const std::string& path) {
  try {
    Decoded decoded = decode(path);
    turn_upright(decoded.image, orientation_of(decoded.exif));
    return std::move(decoded.image);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error{"cannot read '" + path + "': " + error.what()};
  }
}

void save_png(const Image& image, const std::string& path) {
  const std::vector<unsigned char> bytes = encode_png(image);
  fs::path copy;
  try {
    const fs::file_status status = fs::status(path);
    if (exists(status) && !is_regular_file(status)) return write_file(path, bytes);
    const fs::path target = fs::weakly_canonical(path);
    static std::atomic<unsigned> copies = 0;
    copy = target.parent_path() / (".picture-" + std::to_string(getpid()) + "-" + std::to_string(++copies));
    write_file(copy, bytes);
    if (exists(status)) fs::permissions(copy, status.permissions());
    fs::rename(copy, target);
  } catch (const std::system_error& error) {
    unlink(copy.c_str());
    throw std::runtime_error{"cannot write '" + path + "': " + error.code().message()};
  }
}
