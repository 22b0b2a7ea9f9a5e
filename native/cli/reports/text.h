// Reports as tables, for people.
#pragma once

#include "native/cli/reports/reports.h"
#include "native/io/terminal.h"

namespace twinfer::cli {

std::string text_of(const RunReport& report);
std::string text_of(const FolderReport& report);
std::string text_of(const BenchReport& report);
std::string text_of(const InspectReport& report);
std::string text_of(const CompareReport& report);
std::string text_of(const CalibrateReport& report);
std::string text_of(const QuantizeReport& report);

// The pieces that several of them have.

std::string decimal(double number, int places = 3);
/// To three digits, with a prefix of SI before `unit`, such as "46.8 MB".
std::string quantity(double number, const std::string& unit);
std::string byte_count(std::uint64_t bytes);
/// Such as "cpu backend, neon, fused arithmetic, 4 threads".
std::string settings_of(const Session& session);
/// Empty if there are none.
std::string made_up_line(const Feeds& made_up);
std::string signature_tables(const std::vector<TensorDescription>& inputs,
                             const std::vector<TensorDescription>& outputs);
std::string unsupported_table(const std::vector<UnsupportedNode>& nodes);

}  // namespace twinfer::cli
