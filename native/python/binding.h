// What the bindings of sessions and of the quantizer share.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "engine/api/twinfer.h"

namespace twinfer::python {

namespace nb = nanobind;

/// An array of any type and shape, for its bytes.
using Bytes = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

inline const Runtime& runtime() {
  // It is never destroyed: at exit, a daemon thread may still be running a model.
  static const auto* const kRuntime = new Runtime();
  return *kRuntime;
}

/// A file's names need not be valid UTF-8. These come back as the same bytes.
inline nb::object text(std::string_view bytes) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is given the size.
  return nb::steal(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "surrogateescape"));
}

inline std::string string_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

inline std::span<const std::byte> span_of(const Bytes& bytes) {
  return {reinterpret_cast<const std::byte*>(bytes.data()), bytes.nbytes()};
}

/// `model` is a path as bytes, or an array of a file's bytes.
template <class FromFile, class FromBytes>
auto load(const nb::object& model, const FromFile& from_file, const FromBytes& from_bytes) {
  if (nb::isinstance<nb::bytes>(model)) {
    const std::string path = string_of(nb::borrow<nb::bytes>(model));
    const nb::gil_scoped_release release;
    return from_file(path);
  }
  const auto bytes = nb::cast<Bytes>(model);
  const nb::gil_scoped_release release;
  return from_bytes(span_of(bytes));
}

nb::tuple describe(const TensorDescription& tensor);

/// An array of a tensor's bytes, which keeps them alive.
nb::ndarray<nb::numpy, uint8_t> bytes_owning(const Tensor& tensor);

/// Runs without the GIL. What `between_slices` raises stops the run, and so does a signal's
/// handler.
void run_interruptibly(const Session& session, Bindings& bindings, const RunOptions& options,
                       const nb::callable& between_slices);

void define_plain_runner(nb::module_& module);
void define_quantizer(nb::module_& module);

}  // namespace twinfer::python
