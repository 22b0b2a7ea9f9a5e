// Containers' quotas, read from copies of the files that Linux gives.
#include "targets/platform/native/cores.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <map>

namespace twinfer::test {
namespace {

/// `files` are below /sys/fs/cgroup.
std::optional<size_t> quota_of(const std::string& groups,
                               std::map<std::string, std::string> files) {
  std::string root = testing::TempDir() + "twinfer-cores-XXXXXX";
  EXPECT_NE(mkdtemp(root.data()), nullptr);
  files["../../../proc/self/cgroup"] = groups;
  for (const auto& [name, text] : files) {
    const auto path = (std::filesystem::path(root) / "sys/fs/cgroup" / name).lexically_normal();
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text << '\n';
  }
  const std::optional<size_t> cores = engine::quota_cores(root);
  std::filesystem::remove_all(root);
  return cores;
}

TEST(Quota, IsReadFromVersion2) {
  EXPECT_EQ(quota_of("0::/", {{"cpu.max", "300000 100000"}}), 3);
  EXPECT_EQ(quota_of("0::/", {{"cpu.max", "250000 100000"}}), 2);
  EXPECT_EQ(quota_of("0::/", {{"cpu.max", "10000 100000"}}), 1);
  EXPECT_EQ(quota_of("0::/", {{"cpu.max", "max 100000"}}), std::nullopt);
  EXPECT_EQ(quota_of("0::/", {}), std::nullopt);
}

TEST(Quota, IsTheTightestOnTheWayUp) {
  EXPECT_EQ(quota_of("0::/pods/a:b/app", {{"pods/cpu.max", "800000 100000"},
                                          {"pods/a:b/cpu.max", "100000 50000"},
                                          {"pods/a:b/app/cpu.max", "400000 100000"},
                                          {"pods/other/cpu.max", "100000 100000"}}),
            2);
}

TEST(Quota, IsReadFromVersion1) {
  const std::string groups = "5:cpuset:/pinned\n4:cpu,cpuacct:/docker/f00\n0::/";
  const auto files = [](const char* quota) {
    return std::map<std::string, std::string>{{"cpu/cpu.cfs_quota_us", quota},
                                              {"cpu/cpu.cfs_period_us", "100000"},
                                              {"cpu/pinned/cpu.cfs_quota_us", "100000"},
                                              {"cpu/pinned/cpu.cfs_period_us", "100000"}};
  };
  EXPECT_EQ(quota_of(groups, files("400000")), 4);
  EXPECT_EQ(quota_of(groups, files("-1")), std::nullopt);
}

}  // namespace
}  // namespace twinfer::test
