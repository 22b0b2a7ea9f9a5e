// The border of the CLI: a report goes to standard output, or an error to standard error.

#include <csignal>
#include <cstdio>
#include <new>

#include "native/cli/commands/commands.h"
#include "native/io/terminal.h"

namespace twinfer::cli {
namespace {

Report execute(const Arguments& arguments) {
  switch (arguments.command) {
    case Command::run:
      return run_command(arguments);
    case Command::bench:
      return bench_command(arguments);
    case Command::inspect:
      return inspect_command(arguments);
    case Command::compare:
      return compare_command(arguments);
    case Command::calibrate:
      return calibrate_command(with_checked_samples(arguments));
    case Command::quantize:
      return quantize_command(with_checked_samples(arguments));
    case Command::prepare:
      return prepare_command(arguments);
    case Command::check:
      return check_command(arguments);
    case Command::info:
      break;
  }
  return info_command(arguments);
}

bool finds_fault(const Report& report) {
  if (const auto* nodes = std::get_if<NodesReport>(&report)) return !nodes->unsupported.empty();
  if (const auto* model = std::get_if<InspectReport>(&report)) return !model->unsupported.empty();
  if (const auto* folder = std::get_if<FolderReport>(&report)) return folder->failures() > 0;
  if (const auto* compared = std::get_if<CompareReport>(&report)) return !compared->outputs_agree();
  const auto* check = std::get_if<CheckReport>(&report);
  return check && check->count(Verdict::passed) < check->cases.size();
}

void print_error(std::string_view message, std::string_view code) {
  const std::string line = "twinfer: error: " + printable(message) + " [" + std::string(code) + "]";
  std::fprintf(stderr, "%s\n", line.c_str());
}

}  // namespace
}  // namespace twinfer::cli

int main(int count, char** words) {
  using namespace twinfer;
  using namespace twinfer::cli;

  // Passing `ulimit -f` then fails like a full disk, and the partial file is removed.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    if (const std::optional<Arguments> arguments = parse_arguments(count, words)) {
      const Report report = execute(*arguments);
      print(arguments->json ? as_json(report) : as_text(report));
      if (finds_fault(report)) return 1;
    }
    return 0;
  } catch (const Error& error) {
    print_error(error.what(), name_of(error.code()));
    return error.code() == ErrorCode::invalid_argument ? 2 : 1;
  } catch (const std::bad_alloc&) {
    print_error("out of memory", name_of(ErrorCode::out_of_memory));
  } catch (const std::exception& error) {
    print_error(error.what(), "internal");
  }
  return 1;
}
