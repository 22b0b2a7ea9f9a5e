// A model's file, and the external data beside it.
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <thread>
#include <utility>

#include "onnx-ml.pb.h"
#include "tests/engine/support/checks.h"

namespace twinfer::test {
namespace {

namespace fs = std::filesystem;

class ExternalData : public testing::Test {
 protected:
  ExternalData() { fs::create_directories(root / "model" / "data"); }
  ~ExternalData() override { fs::remove_all(root); }

  void write(const fs::path& path, uint64_t offset = 0) const {
    std::ofstream file(root / path, std::ios::binary);
    file.seekp(static_cast<std::streamoff>(offset)) << weights.bytes;
  }

  [[nodiscard]] Array run_with(const std::string& location, uint64_t offset = 0) const {
    Model model;
    model.output(model.op("Neg", {model.constant(weights)}));
    onnx::TensorProto& tensor = *model.proto().mutable_graph()->mutable_initializer(0);
    tensor.clear_raw_data();
    tensor.set_data_location(onnx::TensorProto::EXTERNAL);
    tensor.add_external_data()->set_key("location");
    tensor.mutable_external_data(0)->set_value(location);
    tensor.add_external_data()->set_key("offset");
    tensor.mutable_external_data(1)->set_value(std::to_string(offset));
    std::ofstream(root / "model" / "m.onnx", std::ios::binary) << model.proto().SerializeAsString();
    return run(shared_runtime().load_file(root / "model" / "m.onnx"), {})[0];
  }

  fs::path root = fs::path(testing::TempDir()) / ("twinfer-" + std::to_string(getpid()));
  Array weights = Array::floats({2}, {1, 2});
  Array expected = Array::floats({2}, {-1, -2});
};

TEST_F(ExternalData, IsReadFromBelowTheModelAndPastFourGiB) {
  constexpr uint64_t kFar = uint64_t{5} << 30;  // The file is sparse.
  write("model/data/w.bin", kFar);
  EXPECT_EQ(run_with("data/w.bin", kFar), expected);
  EXPECT_ERROR(run_with("data/w.bin", kFar + 1), "\"data/w.bin\" is too short");
  EXPECT_ERROR(run_with("w.bin"), "\"w.bin\": it is missing from the model's folder");
  EXPECT_ERROR(run_with("data"), "it is a directory");
}

/// Three weights: one that the caller supplies, one in the model's file, and one beside it.
class ChangingFiles : public ExternalData {
 protected:
  static constexpr int64_t kLength = 1 << 16;

  static Array filled(float number) {
    return Array::floats({kLength, 1}, std::vector(kLength, number));
  }

  void save(const fs::path& folder, float number) const {
    Model model;
    const Name x = model.input({1, kLength});
    for (int i = 0; i < 3; ++i)
      model.output(model.op("MatMul", {x, model.constant(filled(number))}));
    for (const auto& [index, location] : {std::pair{0, "supplied"}, {2, "w.bin"}}) {
      onnx::TensorProto& tensor = *model.proto().mutable_graph()->mutable_initializer(index);
      tensor.clear_raw_data();
      tensor.set_data_location(onnx::TensorProto::EXTERNAL);
      tensor.add_external_data()->set_key("location");
      tensor.mutable_external_data(0)->set_value(location);
    }
    fs::create_directories(root / folder);
    std::ofstream(root / folder / "w.bin", std::ios::binary) << filled(number).bytes;
    std::ofstream(root / folder / "m.onnx", std::ios::binary) << model.proto().SerializeAsString();
  }

  /// Calls `meanwhile` part way through a load of version 1, while version 2 is in "next".
  [[nodiscard]] Numbers sums_with(const std::function<void()>& meanwhile) const {
    save("next", 2);
    save("model", 1);
    bool is_first = true;
    const auto read = [&](uint64_t /*offset*/, std::span<std::byte> into) {
      if (std::exchange(is_first, false)) meanwhile();
      std::memcpy(into.data(), filled(1).bytes.data(), into.size());
    };
    const Session session = shared_runtime().load_file(
        root / "model" / "m.onnx", {.external_files = {{"supplied", kLength * 4, read}}});
    const Array ones = Array::floats({1, kLength}, std::vector(kLength, 1.F));
    Numbers sums;
    for (const Array& sum : run(session, {{session.inputs()[0].name, ones}}))
      sums.push_back(sum.numbers()[0]);
    return sums;
  }
};

TEST_F(ChangingFiles, OneThatIsRewrittenWhileItLoadsIsAnError) {
  for (const char* name : {"m.onnx", "w.bin"}) {
    const fs::path file = root / "model" / name;
    const auto rewrite = [&] {
      // Within a tick of the file system's clock, it would be a change from before the load.
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      const fs::file_time_type written = fs::last_write_time(file);
      fs::copy_file(root / "next" / name, file, fs::copy_options::overwrite_existing);
      fs::last_write_time(file, written);  // As `cp -p` may leave it.
    };
    EXPECT_ERROR(sums_with(rewrite), "io: ");
    EXPECT_ERROR(sums_with(rewrite), "it changed while it was being read");
  }
}

TEST_F(ChangingFiles, OneThatIsReplacedByRenamingLoadsAsItWas) {
  const auto replace = [&] { fs::rename(root / "next" / "m.onnx", root / "model" / "m.onnx"); };
  EXPECT_EQ(sums_with(replace), Numbers(3, kLength));
}

TEST_F(ExternalData, CannotLeaveTheModelsFolder) {
  write("secret.bin");
  fs::create_symlink(root / "secret.bin", root / "model" / "link.bin");
  EXPECT_ERROR(run_with("../secret.bin"), "outside the model's folder");
  EXPECT_ERROR(run_with("data/../../secret.bin"), "outside the model's folder");
  EXPECT_ERROR(run_with(root / "secret.bin"), "outside the model's folder");
  EXPECT_ERROR(run_with("link.bin"), "a link to outside the model's folder");
}

TEST_F(ExternalData, MayBeLinkedIntoTheFolderThatTheModelIsLinkedInto) {
  fs::create_directory(root / "blobs");
  write("blobs/2");
  fs::create_symlink(root / "blobs" / "1", root / "model" / "m.onnx");
  fs::create_symlink(root / "blobs" / "2", root / "model" / "w.bin");
  EXPECT_EQ(run_with("w.bin"), expected);
}

}  // namespace
}  // namespace twinfer::test
