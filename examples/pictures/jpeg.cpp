#include <cstdio>  // jpeglib.h needs it first.

#include <jpeglib.h>

#include <jerror.h>

#include <cstdlib>
#include <memory>
#include <stdexcept>
#include <string_view>

#include "image.hpp"

namespace {

[[noreturn]] void fail(j_common_ptr state) {
  if (state->err->msg_code == JWRN_JPEG_EOF) throw std::runtime_error{"the JPEG is truncated"};
  char message[JMSG_LENGTH_MAX];
  state->err->format_message(state, message);
  throw std::runtime_error{std::string{"the JPEG is damaged or of a rare kind: "} + message};
}

/// libjpeg only warns of lost pixels, and paints them grey. Cameras cause the harmless warnings every day.
void report(j_common_ptr state, int level) {
  const int code = state->err->msg_code;
  const bool harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR || code == JWRN_NOT_SEQUENTIAL ||
                        code == JWRN_ADOBE_XFORM || code == JWRN_BOGUS_ICC;
  if (level < 0 && !harmless) fail(state);
}

std::vector<unsigned char> find_exif(const jpeg_decompress_struct& state) {
  constexpr std::string_view kPrefix{"Exif\0\0", 6};
  for (jpeg_saved_marker_ptr marker = state.marker_list; marker != nullptr; marker = marker->next) {
    if (std::string_view{reinterpret_cast<const char*>(marker->data), marker->data_length}.starts_with(kPrefix)) {
      return {marker->data + kPrefix.size(), marker->data + marker->data_length};
    }
  }
  return {};
}

std::vector<unsigned char> find_icc_profile(jpeg_decompress_struct& state) {
  JOCTET* bytes = nullptr;
  unsigned size = 0;
  if (jpeg_read_icc_profile(&state, &bytes, &size) == FALSE) return {};
  const std::unique_ptr<void, void (*)(void*)> owner{bytes, std::free};
  return {bytes, bytes + size};
}

/// Without colour management. Adobe's files store 255 for no ink.
void append_cmyk_as_rgb(Bytes row, bool adobe, std::vector<std::uint16_t>& samples) {
  const auto light = [&](std::size_t i) { return adobe ? row[i] : 255 - row[i]; };
  for (std::size_t pixel = 0; pixel < row.size(); pixel += 4) {
    for (int ink = 0; ink < 3; ++ink) samples.push_back((light(pixel + ink) * light(pixel + 3) + 127) / 255);
  }
}

}  // namespace

Decoded decode_jpeg(Bytes file) {
  jpeg_error_mgr errors{};
  jpeg_decompress_struct state{};
  state.err = jpeg_std_error(&errors);
  errors.error_exit = fail;
  errors.emit_message = report;
  jpeg_create_decompress(&state);
  const std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> owner{&state, jpeg_destroy_decompress};
  jpeg_mem_src(&state, file.data(), file.size());
  jpeg_save_markers(&state, JPEG_APP0 + 1, 0xFFFF);
  jpeg_save_markers(&state, JPEG_APP0 + 2, 0xFFFF);
  jpeg_read_header(&state, TRUE);

  const bool cmyk = state.out_color_space == JCS_CMYK;
  if (!cmyk && state.out_color_space != JCS_GRAYSCALE) state.out_color_space = JCS_RGB;
  Decoded decoded{{}, find_exif(state)};
  Image& image = decoded.image;
  image.layout = checked_layout(state.image_width, state.image_height, state.out_color_space == JCS_GRAYSCALE ? 1 : 3);
  if (!cmyk) image.icc_profile = find_icc_profile(state);

  jpeg_start_decompress(&state);
  std::vector<unsigned char> row(std::size_t{state.output_width} * state.output_components);
  while (state.output_scanline < state.output_height) {
    JSAMPROW start = row.data();
    jpeg_read_scanlines(&state, &start, 1);
    if (cmyk) {
      append_cmyk_as_rgb(row, state.saw_Adobe_marker != FALSE, image.samples);
    } else {
      image.samples.insert(image.samples.end(), row.begin(), row.end());
    }
  }
  return decoded;
}
