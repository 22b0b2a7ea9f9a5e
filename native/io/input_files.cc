#include "native/io/input_files.h"

#include <algorithm>
#include <filesystem>

#include "media/model_hints.h"
#include "native/io/file.h"
#include "native/io/formats/json_tensors.h"
#include "native/io/terminal.h"

namespace twinfer::cli {
InputReader::InputReader(const Runtime& runtime, std::vector<TensorDescription> inputs,
                         MediaOptions options)
    : runtime_(runtime),
      inputs_(std::move(inputs)),
      needed_count_(inputs_.size()),
      options_(std::move(options)) {}

InputReader::InputReader(const Runtime& runtime, const Session& session, MediaOptions options)
    : InputReader(runtime, session.inputs(), std::move(options)) {
  options_.model_sample_rate = media::hints_in(session.metadata().properties).sample_rate;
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

TensorFile InputReader::open(const InputFile& file) const {
  std::error_code ignored;
  if (!file.name || std::filesystem::exists(file.path, ignored) || !is_literal(file.path))
    return open_tensor_file(runtime_, file.path, options_);
  return {std::nullopt, [this, word = file.path](size_t, const TensorDescription& wanted) {
            return FileInput{read_literal(runtime_, word, wanted)};
          }};
}

std::shared_ptr<const Photo> InputReader::read(const InputFile& file, Feeds& feeds) const {
  const TensorFile opened = reading(file.name, file.path, [&] { return open(file); });
  media_read_.insert(opened.medium);
  const std::vector<Match> matches = match(file, opened.names, feeds);
  std::shared_ptr<const Photo> photo;
  for (const Match& each : matches) {
    const std::string& name = each.input->name;
    if (has_feed(feeds, name)) reject_options("input " + in_quotes(name) + " is given twice");
    const FileInput input =
        reading(name, file.path, [&] { return opened.read(each.index, *each.input); });
    feeds.emplace_back(name, input.tensor);
    photo = input.photo;
  }
  if (opened.names) warn_of_unused(file, *opened.names, matches);
  return photo;
}

void InputReader::warn_of_unused(const InputFile& file, const std::vector<std::string>& names,
                                 const std::vector<Match>& matches) const {
  std::vector<bool> is_used(names.size());
  for (const Match& each : matches) is_used[each.index] = true;
  for (size_t i = 0; i < names.size(); ++i) {
    // With NAME=FILE, the file's other inputs are left out on purpose.
    if (is_used[i] || find(names[i]) || !unused_names_.insert(names[i]).second) continue;
    warn(in_quotes(names[i]) + " in " + in_quotes(file.path) +
         " is not used; the model's inputs are " + listed_inputs());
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
