#include "native/io/formats/tensor_file.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "engine/api/experimental/conformance.h"
#include "native/io/formats/json_tensors.h"
#include "native/io/formats/npy.h"
#include "native/io/formats/npz.h"
#include "native/io/formats/text_file.h"
#include "native/io/formats/wav.h"
#include "native/io/terminal.h"

namespace twinfer::cli {
namespace {

namespace fs = std::filesystem;

constexpr auto kExtensions = std::to_array<std::string_view>(
    {".npy", ".npz", ".pb", ".json", ".png", ".jpg", ".jpeg", ".wav"});

template <class Read>
TensorFile one_tensor(const Read& read) {
  return {std::nullopt, [read](size_t, const TensorDescription& wanted) { return read(wanted); }};
}

/// For the formats whose readers open the path again, and seek.
void require_regular_file(const std::string& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored))
    throw Error(ErrorCode::io, "a .npz or .pb file cannot come from a pipe");
}

}  // namespace

TensorFile open_tensor_file(const Runtime& runtime, const std::string& path,
                            const ImageOptions& image_options) {
  const auto file = std::make_shared<File>(File::open(path));
  const std::string start = file->peek(kNpyMagic.size());
  const std::string extension = extension_of(path);
  if (start.empty()) reject_contents("the file is empty");

  if (start == kNpyMagic) {
    return one_tensor([=](const TensorDescription&) {
      return read_npy(runtime, [&](size_t count) { return file->read(count); });
    });
  }
  if (start.starts_with("PK")) {
    require_regular_file(path);
    return open_npz(runtime, path);
  }
  if (start.starts_with("\x89PNG") || start.starts_with("\xFF\xD8")) {
    return one_tensor([=](const TensorDescription& wanted) {
      return read_image(runtime, file->read_rest(), wanted, image_options);
    });
  }
  if (start.starts_with("RIFF")) {
    return one_tensor([=](const TensorDescription& wanted) {
      return read_wav(runtime, file->read_rest(), wanted);
    });
  }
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
  reject_contents("this is not a .npy file, nor .npz, .pb, JSON, PNG, JPEG or WAV");
}

std::vector<std::string> tensor_files_in(const std::string& folder) {
  std::vector<std::string> paths;
  for (const fs::path& path : list_folder(folder)) {
    // macOS leaves a hidden "._photo.jpg" beside each file on a memory card.
    const bool is_hidden = path.filename().native().starts_with('.');
    std::error_code ignored;
    if (!is_hidden && std::ranges::count(kExtensions, extension_of(path)) > 0 &&
        !fs::is_directory(path, ignored) && !fs::is_other(path, ignored)) {
      paths.push_back(path);
    }
  }
  if (paths.empty()) {
    reject_contents("the folder " + in_quotes(folder) +
                    " has no .npy, .npz, .pb, .json, .png, .jpg or .wav file");
  }
  return paths;
}

}  // namespace twinfer::cli
