// `calibrate` and `quantize`.
#include "native/cli/commands/commands.h"
#include "native/cli/staged_file.h"
#include "native/io/formats/tensor_file.h"
#include "native/io/formats/text_file.h"
#include "native/io/terminal.h"

namespace twinfer::cli {
namespace {

Profile read_profile(const std::string& path) try {
  return Profile::parse(decode_text(File::open(path).read_rest()));
} catch (const Error& error) {
  throw Error(error.code(), "cannot read the profile " + in_quotes(path) + ": " + error.what());
}

Quantizer quantizer_with_samples(const Arguments& arguments, Progress& progress) {
  const std::vector<std::string> paths =
      arguments.samples ? tensor_files_in(*arguments.samples) : std::vector<std::string>();
  const Runtime runtime;
  Quantizer quantizer = Quantizer::from_file(runtime, arguments.model.value(), arguments.session);
  const InputReader reader(runtime, quantizer.inputs(), arguments.image);
  size_t done = 0;
  progress.update("calibrating", done, paths.size());
  for (const std::string& path : paths) {
    quantizer.add_sample({path, reader.read({{std::nullopt, path}})});
    progress.update("calibrating", ++done, paths.size());
  }
  return quantizer;
}

}  // namespace

Report calibrate_command(const Arguments& arguments) {
  require_writable(arguments.output_file);
  Progress progress(arguments.progress);
  const Profile profile = quantizer_with_samples(arguments, progress).profile();
  const std::string text = profile.text();
  write_whole_file(arguments.output_file, std::as_bytes(std::span(text)));
  return CalibrateReport{arguments.output_file, text.size(), profile};
}

Report quantize_command(const Arguments& arguments) {
  require_writable(arguments.output_file);
  Progress progress(arguments.progress);
  QuantizeOptions options = arguments.quantize;
  for (const std::string& path : arguments.profile_files)
    options.profiles.push_back(read_profile(path));
  options.progress = [&](std::string_view stage, size_t done, size_t total) {
    progress.update(stage, done, total);
  };
  const QuantizedModel model = quantizer_with_samples(arguments, progress).quantize(options);
  write_whole_file(arguments.output_file, model.bytes);
  return QuantizeReport{arguments.output_file, model.report};
}

}  // namespace twinfer::cli
