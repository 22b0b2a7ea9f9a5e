#include "targets/platform/native/cores.h"

#include <algorithm>
#include <fstream>

#include "targets/platform/native/system.h"

namespace twinfer::engine {
namespace {

/// Version 2 writes "max" for no quota, and version 1 writes -1.
std::optional<size_t> quota_in(const std::string& folder) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  // A thread for part of a core would have the kernel pause them all in every period.
  return std::max<int64_t>(quota / period, 1);
}

}  // namespace

std::optional<size_t> quota_cores(const std::string& root) {
  std::optional<size_t> least;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string number, controllers, group; std::getline(groups, number, ':') &&
                                               std::getline(groups, controllers, ':') &&
                                               std::getline(groups, group);) {
    const bool is_version_1 = ("," + controllers + ",").find(",cpu,") != std::string::npos;
    if (!is_version_1 && !controllers.empty()) continue;
    const std::string mount = root + (is_version_1 ? "/sys/fs/cgroup/cpu" : "/sys/fs/cgroup");
    // A container may have its own group at the top, under the name that the host gives it.
    for (group += '/'; !group.empty() && group[0] == '/';) {
      group.erase(group.rfind('/'));
      const std::optional<size_t> cores = quota_in(mount + group);
      if (cores && (!least || cores < least)) least = cores;
    }
  }
  return least;
}

size_t available_cores() { return std::min(allowed_cores(), quota_cores().value_or(SIZE_MAX)); }

}  // namespace twinfer::engine
