// Builds small ONNX models, each with a sample of its inputs.
//
//   Model model;
//   const Name x = model.input({2, 3});
//   model.output(model.op("Gemm", {x, model.weights({5, 3})}, {{"transB", 1}, {"alpha", 0.5F}}));
//   const std::vector<Array> outputs = run(model);
#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <string_view>

#include "tests/engine/support/array.h"

namespace onnx {
class AttributeProto;
class ModelProto;
}  // namespace onnx

namespace twinfer::test {

/// A tensor's name, which lives as long as its Model. An empty one leaves out an optional input.
using Name = std::string_view;

class Model;

class Attribute {
 public:
  Attribute(const char* name, int integer) : Attribute(name, int64_t{integer}) {}
  Attribute(const char* name, int64_t integer);
  Attribute(const char* name, float real);
  Attribute(const char* name, const char* text);
  Attribute(const char* name, std::initializer_list<int64_t> integers);
  Attribute(const char* name, const Sizes& integers);
  Attribute(const char* name, const Array& tensor);
  Attribute(const char* name, const Model& subgraph);
  // Out of line, like the rest, so that a table of cases compiles quickly.
  Attribute(const Attribute&);
  Attribute& operator=(const Attribute&);
  ~Attribute();

 private:
  friend Model;
  explicit Attribute(const char* name);
  std::shared_ptr<onnx::AttributeProto> proto_;
};

using Attributes = std::vector<Attribute>;

/// Whether the file gives an input's sizes, only its rank, or neither.
enum class Declared { sizes, rank, nothing };

struct Feed {
  std::string name;
  Array array;
};

class Model {
 public:
  explicit Model(int opset = 20);
  Model(Model&&) noexcept;
  Model& operator=(Model&&) noexcept;
  ~Model();

  /// A graph for one of this model's attributes. Its names differ from all others in the model.
  [[nodiscard]] Model subgraph() const;

  Name input(const Array& sample, Declared declared = Declared::sizes);
  /// Its sample is random floats from -1 to 1.
  Name input(const Sizes& shape, Declared declared = Declared::sizes);

  Name constant(const Array& array);
  /// Random floats.
  Name weights(const Sizes& shape, float low = -1, float high = 1);
  Name scalar(float number);
  Name integers(const Sizes& numbers);

  /// Adds a node, which is named after its output. The type may begin with "com.microsoft.".
  Name op(std::string_view type, std::initializer_list<Name> inputs,
          const Attributes& attributes = {});
  /// Adds a node with `count` outputs.
  std::vector<Name> op(std::string_view type, std::initializer_list<Name> inputs,
                       const Attributes& attributes, size_t count);

  /// Declares no type or shape, and returns `name`.
  Name output(Name name);

  [[nodiscard]] const std::vector<Feed>& feeds() const { return feeds_; }
  /// The ONNX file.
  [[nodiscard]] std::vector<std::byte> bytes() const;
  /// For what this class cannot say. Include "onnx-ml.pb.h" to use it.
  [[nodiscard]] onnx::ModelProto& proto() const { return *proto_; }

 private:
  std::string new_name(std::string_view stem);

  std::unique_ptr<onnx::ModelProto> proto_;
  std::shared_ptr<uint32_t> names_used_;
  std::vector<Feed> feeds_;
};

}  // namespace twinfer::test
