// Reports as JSON, for programs. Keys may be added, but never renamed or removed.
#pragma once

#include <nlohmann/json.hpp>

#include "native/cli/reports/reports.h"

namespace twinfer::cli {

using Json = nlohmann::ordered_json;

template <typename Item>
Json array_of(const std::vector<Item>& items, Json (*convert)(const Item&)) {
  Json array = Json::array();
  for (const Item& item : items) array.push_back(convert(item));
  return array;
}

void add_findings(const Findings& findings, Json& json);

Json json_of(const CalibrateReport& report);
Json json_of(const QuantizeReport& report);

}  // namespace twinfer::cli
