// External data beside a model's file.
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "onnx-ml.pb.h"
#include "tests/engine/runtime_checks.h"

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
