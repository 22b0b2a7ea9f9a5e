// A prepared model is an ONNX file whose nodes are all in one domain of its own. Each is named as
// ops/catalog.h names its operator, and has the opset whose meaning it follows as an attribute.
// Files that users have stored must load for ever, so a change of meaning needs a new version.
#pragma once

namespace twinfer::engine::prepared {

inline constexpr const char* kDomain = "twinfer";
/// Version 2 adds the operator MaskKeys, and the inputs of FusedAttention that stand for it.
inline constexpr int kVersion = 2;
inline constexpr const char* kOpsetAttribute = "twinfer_opset";

}  // namespace twinfer::engine::prepared
