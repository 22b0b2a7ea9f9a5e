// The command line.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/api/twinfer.h"

namespace twinfer::cli {

enum class Command { run, bench, prepare, check, info };

struct Arguments {
  Command command = Command::info;
  std::optional<std::string> model;
  std::vector<std::string> inputs;  // Each is NAME=FILE.
  SessionOptions session;
  bool json = false;

  // For `run` and `bench`.
  std::optional<std::string> profile;

  // For `run`.
  std::optional<std::string> output_folder;
  bool trace = false;

  // For `bench`.
  int runs = 20;
  int warmup = 3;
  bool layers = false;

  std::string output_file;                // For `prepare`.
  std::vector<std::string> case_folders;  // For `check`.
  bool nodes = false;                     // For `info`.
};

/// Empty when the command line asks only for help or the version, which this prints.
/// Throws an Error with ErrorCode::invalid_argument when it is wrong.
std::optional<Arguments> parse_arguments(int count, const char* const* words);

}  // namespace twinfer::cli
