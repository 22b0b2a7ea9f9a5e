#include "native/cli/quantize_arguments.h"

namespace twinfer::cli {

constexpr const char* kSamplesHelp =
    "A folder with a .npy, .npz, image or other input file for each";

void add_calibrate(CLI::App& app, Arguments& arguments) {
  CommandOptions add(app, arguments, Command::calibrate, "calibrate",
                     "Record the range of each value over samples, for `quantize`",
                     "  twinfer calibrate model.onnx --samples photos/ -o model.profile\n");
  add.model()->required();
  add.path("--samples", "DIR", arguments.samples, kSamplesHelp)->required();
  add.output_file();
  add.quiet();
  add.image();
  add.processor();
}

void add_quantize(CLI::App& app, Arguments& arguments) {
  using Mode = QuantizeOptions::Mode;
  using Schema = QuantizeOptions::Schema;
  using Calibration = QuantizeOptions::Calibration;
  QuantizeOptions& options = arguments.quantize;
  CommandOptions add(
      app, arguments, Command::quantize, "quantize", "Make an int8 or 4-bit model",
      "  twinfer quantize model.onnx --samples photos/ -o int8.onnx\n"
      "  twinfer quantize model.onnx --profile model.profile -o int8.onnx\n"
      "  twinfer quantize decoder.onnx --samples prompts/ --mode weights_4bit -o 4bit.onnx\n");
  const auto append_to = [](std::vector<std::string>& list) {
    return [&list](Word word) { list.push_back(word); };
  };
  add.model()->required();
  add.path("--samples", "DIR", arguments.samples, kSamplesHelp);
  add.each("--profile", "FILE", "What `calibrate` wrote", append_to(arguments.profile_files));
  add.output_file();
  add.quiet();
  add.heading("Quantizing");
  add.choice("--mode", options.mode,
             {{"automatic", Mode::automatic},
              {"static_int8", Mode::static_int8},
              {"dynamic_int8", Mode::dynamic_int8},
              {"weights_4bit", Mode::weights_4bit}});
  add.choice("--schema", options.schema,
             {{"asymmetric", Schema::asymmetric},
              {"symmetric", Schema::symmetric},
              {"symmetric_with_uint8", Schema::symmetric_with_uint8},
              {"power_of_two", Schema::power_of_two}});
  add.choice("--calibration", options.calibration,
             {{"least_squared_error", Calibration::least_squared_error},
              {"min_max", Calibration::min_max},
              {"kl_divergence", Calibration::kl_divergence}});
  add.count("--block-size", options.block_size, 1, INT_MAX,
            "The 4-bit weights that share a scale (default: 32)");
  add.each("--float-op", "OP", "Keep this operator in float; may be repeated",
           append_to(options.float_operators));
  add.each("--float-node", "NAME", "Keep this node in float; may be repeated",
           append_to(options.float_nodes));
  add.one("--min-snr", "DB", "Widen the fewest layers that give the outputs this SNR",
          [&options](Word word) { options.min_snr_db = parse_number(word); });
  add.flag("--no-widen{false}", options.widen, "Give every layer the mode's form, fragile or not");
  add.flag("--allow-poor", options.allow_poor,
           "Write the model even if the samples show it is poor");
  add.image();
  add.processor();
}

}  // namespace twinfer::cli
