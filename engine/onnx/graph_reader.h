// Reads graphs: the main one, subgraphs, and the bodies of functions, which are inlined.
#pragma once

#include "engine/onnx/model_reader.h"
#include "engine/onnx/node_reader.h"

namespace twinfer::engine {

/// The most levels of subgraphs and function calls.
inline constexpr size_t kMostNesting = 32;
/// The most nodes in a model, once its functions are inlined.
inline constexpr size_t kMostNodes = 1'000'000;

/// What all the graphs of one file share.
struct ModelFile {
  struct Function {
    onnx::FunctionProto proto;
    std::vector<ByteRange> nodes;
    std::vector<ByteRange> default_attributes;
  };

  void add_function(ByteRange range);

  MessageWalker& walker;
  TensorReader tensors;
  std::vector<Unsupported>& unsupported;
  bool is_prepared = false;
  std::map<std::string, Function> functions;
  size_t nodes = 0;
  uint64_t counted_bytes = 0;  // Of those that the walker has parsed.
};

/// The version of the default domain. Throws if the engine lacks it.
int default_opset(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports,
                  int fallback);

void read_main_graph(ModelFile& file, ByteRange range, int opset, Graph& graph);

}  // namespace twinfer::engine
