#include "native/io/input_files.h"

#include <algorithm>
#include <filesystem>

#include "native/io/file.h"
#include "native/io/formats/tensor_file.h"
#include "native/io/terminal.h"

namespace twinfer::cli {
namespace {

/// Gives what `work` gives, or its error with the input and the path before it.
template <class Work>
auto reading(const std::optional<std::string>& name, const std::string& path, Work work) try {
  return work();
} catch (const Error& error) {
  const std::string input = name ? "input " + in_quotes(*name) + " from " : "";
  throw Error(error.code(), "cannot read " + input + in_quotes(path) + ": " + error.what());
}

}  // namespace

InputReader::InputReader(const Runtime& runtime, std::vector<TensorDescription> inputs,
                         ImageOptions image_options)
    : runtime_(runtime),
      inputs_(std::move(inputs)),
      needed_count_(inputs_.size()),
      image_options_(std::move(image_options)) {}

InputReader::InputReader(const Runtime& runtime, const Session& session, ImageOptions image_options)
    : InputReader(runtime, session.inputs(), std::move(image_options)) {
  for (const Placeholder& placeholder : session.placeholders()) {
    if (placeholder.role() == Placeholder::Role::initializer)
      inputs_.push_back(placeholder.description());
  }
}

std::vector<InputFile> InputReader::parse(const std::vector<std::string>& words) const {
  std::vector<InputFile> files;
  for (const std::string& word : words) {
    // Both a name and a path may hold "=", so the model's own names decide where the name ends.
    std::optional<std::string> name;
    for (const TensorDescription& input : inputs_) {
      if (input.name > name && word.starts_with(input.name + '=')) name = input.name;
    }
    std::error_code ignored;
    if (!name && word.find('=') != std::string::npos && !std::filesystem::exists(word, ignored)) {
      reject_contents("the model has no input " + in_quotes(word.substr(0, word.find('='))) +
                      "; it has " + listed_inputs());
    }
    files.push_back({name, name ? word.substr(name->size() + 1) : word});
  }
  std::ranges::stable_partition(files, [](const InputFile& file) { return file.name.has_value(); });
  return files;
}

void InputReader::read(const InputFile& file, Feeds& feeds) const {
  const TensorFile opened = reading(
      file.name, file.path, [&] { return open_tensor_file(runtime_, file.path, image_options_); });
  for (const Match& each : match(file, opened.names, feeds)) {
    const std::string& name = each.input->name;
    if (has_feed(feeds, name))
      throw Error(ErrorCode::invalid_argument, "input " + in_quotes(name) + " is given twice");
    feeds.emplace_back(
        name, reading(name, file.path, [&] { return opened.read(each.index, *each.input); }));
  }
}

Feeds InputReader::read(const std::vector<InputFile>& files) const {
  Feeds feeds;
  for (const InputFile& file : files) read(file, feeds);
  return feeds;
}

const TensorDescription* InputReader::find(std::string_view name) const {
  const auto found = std::ranges::find(inputs_, name, &TensorDescription::name);
  return found == inputs_.end() ? nullptr : &*found;
}

const TensorDescription& InputReader::input_for(const InputFile& file, const Feeds& feeds) const {
  if (file.name) return *find(*file.name);
  std::vector<const TensorDescription*> unfed;
  for (const TensorDescription& input : std::span(inputs_).first(needed_count_)) {
    if (!has_feed(feeds, input.name)) unfed.push_back(&input);
  }
  if (unfed.size() == 1) return *unfed[0];
  const std::string path = in_quotes(file.path);
  throw Error(ErrorCode::invalid_argument,
              unfed.empty()
                  ? "no input is left for " + path + "; to run many files, give their folder"
                  : "say which input " + path +
                        " is for, as NAME=FILE, or put them all in a .npz file; the model has " +
                        listed_inputs());
}

std::vector<InputReader::Match> InputReader::match(
    const InputFile& file, const std::optional<std::vector<std::string>>& names,
    const Feeds& feeds) const {
  std::vector<Match> matches;
  for (size_t i = 0; names && i < names->size(); ++i) {
    const std::string& name = (*names)[i];
    const TensorDescription* input = find(name);
    // numpy.savez numbers the arrays that it is given no names for.
    if (!input && name == "arr_" + std::to_string(i) && i < needed_count_ && names->size() > 1)
      input = &inputs_[i];
    if (input && (!file.name || file.name == input->name)) matches.push_back({i, input});
  }
  if (!matches.empty()) return matches;
  if (!names || names->size() == 1) return {{0, &input_for(file, feeds)}};
  reject_contents(
      in_quotes(file.path) + " holds " + quoted_list(*names) + ", but not " +
      (file.name ? in_quotes(*file.name) : "an input: the model has " + listed_inputs()));
}

std::string InputReader::listed_inputs() const {
  std::vector<std::string> names(needed_count_);
  for (size_t i = 0; i < names.size(); ++i) names[i] = inputs_[i].name;
  return quoted_list(names);
}

bool has_feed(const Feeds& feeds, std::string_view name) {
  return std::ranges::find(feeds, name, &Feeds::value_type::first) != feeds.end();
}

Bindings bind_feeds(const Session& session, const Feeds& feeds) {
  Bindings bindings = session.create_bindings();
  for (const auto& [name, tensor] : feeds) bindings.set(name, tensor);
  return bindings;
}

Bindings bind_input_files(const Runtime& runtime, const Session& session,
                          const std::vector<std::string>& inputs) {
  const InputReader reader(runtime, session, {});
  return bind_feeds(session, reader.read(reader.parse(inputs)));
}

}  // namespace twinfer::cli
