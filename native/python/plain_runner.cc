// The usual run, of dense NumPy arrays of the right types, in one call from Python. The general
// path takes longer over its many calls than a small model does over its work.
#include <algorithm>
#include <list>

#include "native/python/binding.h"

namespace twinfer::python {
namespace {

/// A larger output is not copied.
constexpr size_t kMostCopiedBytes = 4096;

/// An array's memory, which stays where it is while this lives.
class ArrayMemory {
 public:
  explicit ArrayMemory(const nb::handle& array) {
    is_dense_ = PyObject_GetBuffer(array.ptr(), &view_, PyBUF_C_CONTIGUOUS) == 0;
    if (!is_dense_) PyErr_Clear();
  }
  ArrayMemory(const ArrayMemory&) = delete;
  ArrayMemory& operator=(const ArrayMemory&) = delete;
  ~ArrayMemory() { PyBuffer_Release(&view_); }

  [[nodiscard]] bool is_plain() const {
    return is_dense_ && reinterpret_cast<intptr_t>(view_.buf) % view_.itemsize == 0;
  }
  [[nodiscard]] std::vector<int64_t> shape() const {
    return {view_.shape, view_.shape + view_.ndim};
  }
  [[nodiscard]] std::span<std::byte> bytes() const {
    return {static_cast<std::byte*>(view_.buf), static_cast<size_t>(view_.len)};
  }

 private:
  Py_buffer view_{};
  bool is_dense_;
};

class PlainRunner {
 public:
  /// `dtypes` has NumPy's type for the name of each element type that it can hold.
  PlainRunner(const Session& session, const nb::dict& dtypes) : session_(session) {
    for (const Placeholder& placeholder : session.placeholders()) {
      if (placeholder.role() == Placeholder::Role::initializer) continue;
      const TensorDescription each = placeholder.description();
      const bool is_output = placeholder.role() == Placeholder::Role::output;
      const bool is_plain = each.kind == ValueKind::tensor && !each.is_optional;
      (is_output ? output_places_ : input_places_)[text(each.name)] = ends_.size();
      if (is_output) all_outputs_.push_back(ends_.size());
      ends_.push_back(
          {placeholder, each.type, is_plain ? dtypes.attr("get")(name_of(each.type)) : nb::none()});
    }
  }

  /// None if the run is not of the usual kind. With no names, it gives every output.
  [[nodiscard]] nb::object run(const nb::object& names, const nb::object& feeds,
                               const nb::callable& between_slices) const {
    RunOptions options;
    const std::optional<std::vector<size_t>> wanted = places_of(names, options);
    if (!wanted || !PyDict_CheckExact(feeds.ptr()) || nb::len(feeds) != input_places_.size())
      return nb::none();

    std::list<ArrayMemory> memories;
    Bindings bindings = session_.create_bindings();
    for (const auto [name, array] : nb::borrow<nb::dict>(feeds)) {
      const std::optional<size_t> place = find(input_places_, name);
      if (!place || !array.type().is(ndarray_) || !array.attr(dtype_name_).is(ends_[*place].dtype))
        return nb::none();
      const ArrayMemory& memory = memories.emplace_back(array);
      if (!memory.is_plain()) return nb::none();
      const End& input = ends_[*place];
      bindings.set(input.placeholder,
                   runtime().borrow_tensor(input.type, memory.shape(), memory.bytes()));
    }
    run_interruptibly(session_, bindings, options, between_slices);
    nb::list arrays;
    for (const size_t place : *wanted)
      arrays.append(array_of(bindings.get(ends_[place].placeholder), ends_[place].dtype));
    return arrays;
  }

 private:
  /// An input or an output.
  struct End {
    Placeholder placeholder;
    ElementType type;
    nb::object dtype;  // None unless it is a plain array.
  };

  static std::optional<size_t> find(const nb::dict& places, const nb::handle& name) {
    // It gives null for any error too.
    PyObject* const found = PyDict_GetItem(places.ptr(), name.ptr());
    return found ? std::optional(nb::cast<size_t>(nb::handle(found))) : std::nullopt;
  }

  std::optional<std::vector<size_t>> places_of(const nb::object& names, RunOptions& options) const {
    if (!names.is_none() && !PyList_CheckExact(names.ptr())) return std::nullopt;
    std::vector<size_t> places;
    for (size_t i = 0; !names.is_none() && i < nb::len(names); ++i) {
      const std::optional<size_t> place = find(output_places_, nb::borrow<nb::list>(names)[i]);
      if (!place) return std::nullopt;
      options.outputs.push_back(ends_[places.emplace_back(*place)].placeholder.name());
    }
    if (places.empty()) places = all_outputs_;
    const auto is_plain = [&](size_t place) { return !ends_[place].dtype.is_none(); };
    return std::ranges::all_of(places, is_plain) ? std::optional(std::move(places)) : std::nullopt;
  }

  [[nodiscard]] nb::object array_of(const Tensor& tensor, const nb::object& dtype) const {
    nb::list shape;
    for (const int64_t size : tensor.shape()) shape.append(size);
    if (tensor.bytes().size() > kMostCopiedBytes)
      return ndarray_(shape, dtype, bytes_owning(tensor));
    nb::object array = empty_(shape, dtype);
    std::ranges::copy(tensor.bytes(), ArrayMemory(array).bytes().begin());
    return array;
  }

  Session session_;
  std::vector<End> ends_;
  std::vector<size_t> all_outputs_;
  nb::dict input_places_;
  nb::dict output_places_;
  nb::object ndarray_ = nb::module_::import_("numpy").attr("ndarray");
  nb::object empty_ = nb::module_::import_("numpy").attr("empty");
  nb::object dtype_name_ = nb::steal(PyUnicode_InternFromString("dtype"));
};

}  // namespace

void define_plain_runner(nb::module_& module) {
  nb::class_<PlainRunner>(module, "PlainRunner")
      .def(nb::init<const Session&, const nb::dict&>())
      .def("run", &PlainRunner::run, nb::arg().none(), nb::arg().none(), nb::arg());
}

}  // namespace twinfer::python
