#include "native/io/formats/tensor_file.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "engine/api/experimental/conformance.h"
#include "native/io/elements.h"
#include "native/io/formats/image_file.h"
#include "native/io/formats/json_tensors.h"
#include "native/io/formats/npy.h"
#include "native/io/formats/npz.h"
#include "native/io/formats/text_file.h"
#include "native/io/terminal.h"

namespace twinfer::cli {
namespace {

namespace fs = std::filesystem;

constexpr auto kExtensions = std::to_array<std::string_view>(
    {".npy", ".npz", ".pb", ".json", ".png", ".jpg", ".jpeg", ".webp", ".bmp", ".wav", ".flac"});

template <class Read>
TensorFile one_tensor(const Read& read) {
  return {std::nullopt,
          [read](size_t, const TensorDescription& wanted) { return FileInput{read(wanted)}; }};
}

media::Image decode_image(std::string_view format, std::string_view bytes) {
  if (format == "PNG") return decode_png(bytes);
  if (format == "JPEG") return decode_jpeg(bytes);
  return format == "WebP" ? decode_webp(bytes) : decode_bmp(bytes);
}

TensorFile open_media(const Runtime& runtime, const std::shared_ptr<File>& file, FileFormat format,
                      const MediaOptions& options) {
  if (!format.is_readable) throw Error(ErrorCode::unsupported, refusal_of(format));
  const auto read = [=](size_t, const TensorDescription& wanted) {
    if (format.medium == Medium::image)
      return input_from_photo(runtime, decode_image(format.name, file->read_rest()), wanted,
                              options);
    Recording recording(open_sound(file), options.wanted_rate());
    return FileInput{tensor_of(
        runtime, media::recording_input(recording.read_rest(), wanted, options.normalization))};
  };
  return {std::nullopt, read, format.medium};
}

/// Empty if the file cannot be read, which a run of it will report.
std::optional<FileFormat> format_of_file(const fs::path& path) try {
  return format_of(File::open(path).read(kSignatureBytes));
} catch (const Error&) {
  return std::nullopt;
}

/// Adds the file to one list or the other.
void sort_into(InputFolder& folder, const fs::path& path) {
  const auto skip = [&](const std::string& reason) { folder.skipped.push_back({path, reason}); };
  std::error_code ignored;
  // macOS leaves a hidden "._photo.jpg" beside each file on a memory card.
  if (path.filename().native().starts_with('.')) return skip("it is hidden");
  if (fs::is_directory(path, ignored)) return skip("it is a folder");
  if (fs::is_other(path, ignored)) return skip("it is not a regular file");
  const std::optional<FileFormat> format = format_of_file(path);
  if (std::ranges::count(kExtensions, extension_of(path)) == 0 && !(format && format->is_readable))
    return skip(format ? refusal_of(*format) : std::string("it is not ") + kReadableFormats);
  folder.paths.push_back(path);
  folder.media.insert(format ? format->medium : Medium::tensors);
}

/// For the formats whose readers open the path again, and seek.
void require_regular_file(const std::string& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored))
    throw Error(ErrorCode::io, "a .npz or .pb file cannot come from a pipe");
}

}  // namespace

TensorFile open_tensor_file(const Runtime& runtime, const std::string& path,
                            const MediaOptions& options) {
  const auto file = std::make_shared<File>(File::open(path));
  const std::string start = file->peek(kSignatureBytes);
  const std::string extension = extension_of(path);
  if (start.empty()) reject_contents("the file is empty");

  if (start.starts_with(kNpyMagic)) {
    return one_tensor([=](const TensorDescription&) {
      return read_npy(runtime, [&](size_t count) { return file->read(count); });
    });
  }
  if (start.starts_with("PK")) {
    require_regular_file(path);
    return open_npz(runtime, path);
  }
  // A TensorProto has no signature, and so may begin like any other file.
  const std::optional<FileFormat> format = format_of(start);
  if (format && (format->is_readable || extension != ".pb"))
    return open_media(runtime, file, *format, options);
  if (extension == ".pb") {
    require_regular_file(path);
    return one_tensor([=](const TensorDescription&) {
      try {
        return experimental::load_tensor_file(runtime, path);
      } catch (const Error& error) {
        if (error.code() != ErrorCode::invalid_model) throw;
        reject_contents(error.what());
      }
    });
  }
  if (extension == ".json" || start[0] == '[' || start[0] == '{' || has_byte_order_mark(start))
    return open_json_tensors(runtime, file->read_rest());
  reject_contents(
      "this is not a .npy file, nor .npz, .pb, JSON, PNG, JPEG, WebP, BMP, WAV or FLAC");
}

std::unique_ptr<SoundDecoder> open_sound(const std::shared_ptr<File>& file) {
  const std::optional<FileFormat> format = format_of(file->peek(kSignatureBytes));
  if (!format) return nullptr;
  if (!format->is_readable) throw Error(ErrorCode::unsupported, refusal_of(*format));
  if (format->medium != Medium::recording)
    reject_contents("it is " + std::string(format->name) + ", not a recording");
  return format->name == "WAV" ? open_wav(file) : open_flac(file);
}

FileInput input_from_photo(const Runtime& runtime, media::Image image,
                           const TensorDescription& wanted, const media::ImageOptions& options) {
  const media::ImageInput input = media::image_input(image, wanted, options);
  return {tensor_of(runtime, input.array),
          std::make_shared<Photo>(Photo{std::move(image), input.placement})};
}

InputFolder list_inputs(const std::string& folder) {
  InputFolder inputs;
  for (const fs::path& path : list_folder(folder)) sort_into(inputs, path);
  if (!inputs.paths.empty()) return inputs;
  std::string cause = "the folder " + in_quotes(folder) + " has no " + kReadableFormats + " file";
  if (!inputs.skipped.empty()) {
    std::vector<std::string> paths(inputs.skipped.size());
    std::ranges::transform(inputs.skipped, paths.begin(), &SkippedFile::path);
    cause += ", only " + quoted_list(paths) + "; of the last, " + inputs.skipped.back().reason;
  }
  reject_contents(cause);
}

std::vector<std::string> tensor_files_in(const std::string& folder) {
  InputFolder inputs = list_inputs(folder);
  for (const auto& [path, reason] : inputs.skipped)
    warn("skipped " + in_quotes(path) + ": " + reason);
  return std::move(inputs.paths);
}

}  // namespace twinfer::cli
