#include "native/io/formats/npz.h"

#include <minizip/unzip.h>

#include <algorithm>

#include "native/io/formats/npy.h"

namespace twinfer::cli {
namespace {

constexpr size_t kLongestName = 65535;
constexpr size_t kInflatedChunk = size_t{1} << 20;

void require(bool is_sound) {
  if (!is_sound) reject_contents("this begins like a .npz archive, but is damaged or cut short");
}

/// Memory grows only as bytes arrive, whatever the headers claim.
std::string read_from_entry(unzFile archive, size_t count) {
  std::string bytes;
  for (int got = 1; bytes.size() < count && got > 0;) {
    const size_t start = bytes.size();
    const size_t wanted = std::min(kInflatedChunk, count - start);
    bytes.resize(start + wanted);
    got = unzReadCurrentFile(archive, &bytes[start], static_cast<unsigned>(wanted));
    require(got >= 0);
    bytes.resize(start + static_cast<size_t>(got));
  }
  return bytes;
}

}  // namespace

TensorFile open_npz(const Runtime& runtime, const std::string& path) {
  const std::shared_ptr<void> archive(unzOpen64(path.c_str()), unzClose);
  require(archive != nullptr);

  std::vector<std::string> names;
  std::vector<unz64_file_pos> places;
  std::string buffer(kLongestName, '\0');
  int status = unzGoToFirstFile(archive.get());
  for (; status == UNZ_OK; status = unzGoToNextFile(archive.get())) {
    unz_file_info64 info;
    require(unzGetCurrentFileInfo64(archive.get(), &info, buffer.data(), buffer.size(), nullptr, 0,
                                    nullptr, 0) == UNZ_OK);
    const std::string name = buffer.substr(0, info.size_filename);
    if (extension_of(name) != ".npy") continue;
    names.push_back(name.substr(0, name.rfind('.')));
    require(unzGetFilePos64(archive.get(), &places.emplace_back()) == UNZ_OK);
  }
  if (names.empty()) reject_contents("this archive holds no .npy file");
  require(status == UNZ_END_OF_LIST_OF_FILE);

  return {names, [=](size_t index, const TensorDescription&) {
            require(unzGoToFilePos64(archive.get(), &places[index]) == UNZ_OK &&
                    unzOpenCurrentFile(archive.get()) == UNZ_OK);
            Tensor tensor = read_npy(
                runtime, [&](size_t count) { return read_from_entry(archive.get(), count); });
            require(unzCloseCurrentFile(archive.get()) == UNZ_OK);  // It checks the CRC.
            return FileInput{tensor};
          }};
}

}  // namespace twinfer::cli
