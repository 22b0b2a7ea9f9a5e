#include "engine/onnx/model_reader.h"

#include "engine/onnx/graph_reader.h"
#include "engine/onnx/prepared_format.h"
#include "engine/ops/catalog.h"

namespace twinfer::engine {
namespace {

/// Recognises files that people often pass by mistake, so that the error can say what this one is.
void reject_lookalikes(MessageWalker& walker) {
  if (walker.source().size == 0) reject({"not a valid ONNX model: it is empty"});
  std::string start(static_cast<size_t>(std::min<uint64_t>(walker.source().size, 64)), ' ');
  walker.read(0, std::as_writable_bytes(std::span(start)));
  const auto refuse = [](const char* kind) {
    reject({"not a valid ONNX model: it looks like ", kind});
  };
  const auto has = [&](size_t offset, std::string_view mark) {
    return std::string_view(start).substr(std::min(offset, start.size())).starts_with(mark);
  };
  if (has(4, "TFL3")) refuse("a TFLite model");
  if (has(4, "ORTM"))
    refuse("an .ort file, which only onnxruntime reads; use the .onnx it was made from");
  if (has(4, std::string_view("\0\0\0\0{", 5)))
    refuse("a safetensors file, which has weights but no graph");
  if (has(0, "GGUF")) refuse("a GGUF file");
  if (has(0, "PK\x03\x04")) refuse("a zip archive, such as a PyTorch checkpoint");
  if (has(0, "\x1f\x8b")) refuse("a gzip archive");
  const size_t text = start.find_first_not_of("\xef\xbb\xbf \t\r\n");
  if (has(text, "version https://git-lfs")) refuse("a Git LFS pointer");
  if (has(text, "<")) refuse("HTML or XML");
  if (has(text, "{")) refuse("JSON");
}

bool is_prepared(const onnx::ModelProto& model) {
  for (const onnx::OperatorSetIdProto& opset : model.opset_import()) {
    if (opset.domain() != prepared::kDomain) continue;
    if (opset.version() < 1 || opset.version() > prepared::kVersion) {
      decline({"it was prepared in format ", opset.version(), ", and this release reads up to ",
               prepared::kVersion});
    }
    return true;
  }
  return false;
}

/// Gathers the fields of a file that describe its model.
class MetadataReader {
 public:
  MetadataReader(MessageWalker& walker, Allocator& allocator)
      : walker_(walker), held_(std::make_shared<Held>(allocator)) {}

  void take(int field, ByteRange contents) {
    using Proto = onnx::ModelProto;
    ModelMetadata& metadata = held_->metadata;
    if (field == Proto::kProducerNameFieldNumber) read(contents, metadata.producer_name);
    if (field == Proto::kProducerVersionFieldNumber) read(contents, metadata.producer_version);
    if (field == Proto::kDomainFieldNumber) read(contents, metadata.domain);
    if (field == Proto::kDocStringFieldNumber) read(contents, metadata.description);
    if (field != Proto::kMetadataPropsFieldNumber) return;
    held_->counted.add(2 * sizeof metadata.properties[0]);
    auto& property = metadata.properties.emplace_back();
    onnx::StringStringEntryProto entry;
    walker_.parse(contents, entry, [&](int part, ByteRange text) {
      if (part == onnx::StringStringEntryProto::kKeyFieldNumber) read(text, property.first);
      if (part == onnx::StringStringEntryProto::kValueFieldNumber) read(text, property.second);
      return true;
    });
  }

  std::shared_ptr<const ModelMetadata> finish(const onnx::ModelProto& model, ByteRange graph) {
    held_->metadata.version = model.model_version();
    onnx::GraphProto proto;
    walker_.parse(graph, proto, [&](int field, ByteRange contents) {
      if (field == onnx::GraphProto::kNameFieldNumber) read(contents, held_->metadata.graph_name);
      return true;
    });
    return {held_, &held_->metadata};
  }

 private:
  struct Held {
    explicit Held(Allocator& allocator) : counted(allocator) {}

    CountedBytes counted;
    ModelMetadata metadata;
  };

  void read(ByteRange contents, std::string& text) {
    const auto size = static_cast<size_t>(std::min<uint64_t>(contents.size, SIZE_MAX));
    held_->counted.add(size);
    text.resize(size);
    if (size > 0) walker_.read(contents.offset, std::as_writable_bytes(std::span(text)));
  }

  MessageWalker& walker_;
  std::shared_ptr<Held> held_;
};

}  // namespace

void StoredModel::require_support() const {
  constexpr size_t kMostListed = 32;
  std::vector<const Unsupported*> seen;
  std::string operators;
  std::string others;
  size_t count = 0;
  for (const Unsupported& part : unsupported) {
    const auto is_alike = [&](const auto* other) {
      return other->op == part.op && other->reason == part.reason;
    };
    if (seen.size() == kMostListed || std::ranges::any_of(seen, is_alike)) continue;
    seen.push_back(&part);
    if (part.reason.empty()) {
      operators +=
          compose({count++ > 0 ? ", " : "", Quoted{part.op}, " in node ", Quoted{part.name}});
    } else {
      others += compose({"; ", part.reason});
    }
  }
  if (count > 0) decline({"unsupported operator", count > 1 ? "s " : " ", operators, others});
  if (!others.empty()) decline({others.substr(2)});
}

StoredModel read_model(const ByteSource& source, const WeightSources& weights,
                       std::shared_ptr<Allocator> allocator) {
  using Proto = onnx::ModelProto;
  MessageWalker walker(source);
  reject_lookalikes(walker);
  StoredModel model{Graph(std::move(allocator))};
  LoadBudget& budget = model.graph.budget();
  budget.add_stored_bytes(source.size);
  for (const WeightSources::Supplied& weight : weights.supplied)
    budget.add_stored_bytes(byte_size(weight.type, element_count(weight.shape)));
  ModelFile file{walker, TensorReader(walker, weights, model.graph.allocator()), model.unsupported};

  Proto proto;
  std::optional<ByteRange> main_graph;
  MetadataReader metadata(walker, model.graph.allocator());
  walker.parse({0, source.size}, proto, [&](int field, ByteRange contents) {
    metadata.take(field, contents);
    if (field == Proto::kGraphFieldNumber) main_graph = contents;
    if (field == Proto::kFunctionsFieldNumber) file.add_function(contents);
    return field != Proto::kOpsetImportFieldNumber;
  });
  if (!main_graph) reject({"not a valid ONNX model: it has no graph"});
  if (proto.opset_import().empty()) reject({"not a valid ONNX model: it imports no operator set"});
  file.is_prepared = model.is_prepared = is_prepared(proto);
  read_main_graph(file, *main_graph, default_opset(proto.opset_import(), kNewestOpset),
                  model.graph);

  model.metadata = metadata.finish(proto, *main_graph);

  std::map<std::string_view, size_t> constants;
  model.graph.visit_graphs([&](const Graph& graph) {
    for (size_t i = 0; i < graph.values.size() && !weights.supplied.empty(); ++i) {
      if (graph.values[i]->loader) constants.emplace(graph.values[i]->name, i);
    }
  });
  for (const WeightSources::Supplied& weight : weights.supplied) {
    if (constants.contains(weight.name)) continue;
    fail(ErrorCode::invalid_argument,
         {"the model has no input or initializer for weight ", Quoted{weight.name}});
  }
  return model;
}

}  // namespace twinfer::engine
