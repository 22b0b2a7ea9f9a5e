#include "native/io/formats/npy.h"

#include <algorithm>
#include <cstring>

#include "native/io/formats/npy_header.h"
#include "native/io/terminal.h"

namespace twinfer::cli {
namespace {

/// All that version 1 allows. Only structured types need more.
constexpr size_t kLongestHeader = 65535;
constexpr size_t kDataAlignment = 64;

std::string read_header_part(const ReadNext& read, size_t count) {
  std::string bytes = read(count);
  if (bytes.size() < count) reject_contents("the file ends inside its .npy header");
  return bytes;
}

size_t read_little_endian(const ReadNext& read, size_t width) {
  const std::string bytes = read_header_part(read, width);
  size_t number = 0;
  for (size_t i = width; i-- > 0;) number = number << 8 | static_cast<unsigned char>(bytes[i]);
  return number;
}

NpyHeader read_header(const ReadNext& read) {
  if (read(kNpyMagic.size()) != kNpyMagic) reject_contents("this is not a .npy file");

  const size_t major = read_little_endian(read, 1);
  const size_t minor = read_little_endian(read, 1);
  if (major < 1 || major > 3 || minor != 0) {
    throw Error(ErrorCode::unsupported, ".npy version " + std::to_string(major) + "." +
                                            std::to_string(minor) + " is not supported");
  }
  const size_t length = read_little_endian(read, major == 1 ? 2 : 4);
  if (length > kLongestHeader) {
    throw Error(ErrorCode::limit_exceeded, "the .npy header takes " + std::to_string(length) +
                                               " bytes, and the limit is " +
                                               std::to_string(kLongestHeader));
  }
  return parse_npy_header(read_header_part(read, length));
}

std::string read_elements(const ReadNext& read, const NpyHeader& header) {
  const std::string array = std::string(name_of(header.type)) + " " + shape_text(header.shape);
  const bool is_empty = std::ranges::count(header.shape, 0) > 0;
  size_t size = is_empty ? 0 : byte_size(header.type, 1);
  for (const std::int64_t dimension : header.shape) {
    if (__builtin_mul_overflow(size, dimension, &size)) {
      throw Error(ErrorCode::limit_exceeded, array + " is too large");
    }
  }
  std::string bytes = read(size);
  const std::string need = array + " takes " + std::to_string(size) + " bytes, but ";
  if (bytes.size() < size)
    reject_contents(need + "the file ends after " + std::to_string(bytes.size()));
  if (!read(1).empty()) reject_contents(need + "the file holds more");
  return bytes;
}

// In Fortran order, the first axis varies fastest.
void copy_from_fortran_order(const std::string& source, Tensor& tensor) {
  const std::span<const std::int64_t> shape = tensor.shape();
  const size_t width = byte_size(tensor.type(), 1);
  const std::span<std::byte> target = tensor.bytes();
  for (size_t position = 0; position * width < source.size(); ++position) {
    size_t rest = position;
    size_t row_major = 0;
    for (const std::int64_t dimension : shape) {
      const auto size = static_cast<size_t>(dimension);
      row_major = row_major * size + rest % size;
      rest /= size;
    }
    std::memcpy(&target[row_major * width], &source[position * width], width);
  }
}

void swap_byte_order(Tensor& tensor) {
  const size_t width = byte_size(tensor.type(), 1);
  const std::span<std::byte> bytes = tensor.bytes();
  for (size_t start = 0; start < bytes.size(); start += width) {
    std::ranges::reverse(bytes.subspan(start, width));
  }
}

}  // namespace

Tensor read_npy(const Runtime& runtime, const ReadNext& read) {
  const NpyHeader header = read_header(read);
  const std::string elements = read_elements(read, header);
  Tensor tensor = runtime.create_tensor(header.type, header.shape);
  if (header.fortran_order) {
    copy_from_fortran_order(elements, tensor);
  } else {
    std::ranges::copy(std::as_bytes(std::span(elements)), tensor.bytes().begin());
  }
  if (header.big_endian) swap_byte_order(tensor);
  return tensor;
}

void write_npy(const Tensor& tensor, File& file) {
  std::string header = format_npy_header(tensor.type(), tensor.shape());
  const size_t unpadded = kNpyMagic.size() + 4 + header.size() + 1;
  header.append((kDataAlignment - unpadded % kDataAlignment) % kDataAlignment, ' ');
  header += '\n';

  std::string start(kNpyMagic);
  start += {1, 0, static_cast<char>(header.size() & 0xFF), static_cast<char>(header.size() >> 8)};
  start += header;
  file.write(std::as_bytes(std::span(start)));
  file.write(tensor.bytes());
}

}  // namespace twinfer::cli
