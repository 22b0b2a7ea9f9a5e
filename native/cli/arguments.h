// The command line.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/api/twinfer.h"
#include "native/cli/made_up_inputs.h"
#include "native/cli/output_options.h"
#include "native/cli/progress.h"
#include "native/io/media_options.h"

namespace twinfer::cli {

enum class Command { run, bench, inspect, compare, calibrate, quantize, prepare, check, info };

struct Arguments {
  Command command = Command::info;
  std::optional<std::string> model;
  std::vector<std::string> inputs;  // Each is NAME=FILE or FILE.
  std::vector<ShapeChoice> shapes;
  MediaOptions image;  // For recordings too.
  SessionOptions session;
  bool json = false;
  Progress::Shown progress = Progress::Shown::everywhere;

  // For `run` and `bench`.
  std::optional<std::string> profile;

  // For `run`.
  bool trace = false;
  OutputOptions outputs;
  StreamOptions stream;

  // For `bench`.
  int runs = 20;
  int warmup = 3;
  bool layers = false;

  // For `inspect`.
  bool graph = false;
  std::optional<std::string> dot_file;

  // For `compare`.
  std::optional<std::string> other_model;
  std::vector<std::string> against;
  double tolerance = 0;

  // For `calibrate` and `quantize`.
  std::optional<std::string> samples;
  std::vector<std::string> profile_files;
  QuantizeOptions quantize;

  std::string output_file;                // For those two, and `prepare`.
  std::vector<std::string> case_folders;  // For `check`.
  bool nodes = false;                     // For `info`.
};

/// Empty when the command line asks only for help or the version, which this prints.
/// Throws an Error with ErrorCode::invalid_argument when it is wrong.
std::optional<Arguments> parse_arguments(int count, const char* const* words);

}  // namespace twinfer::cli
