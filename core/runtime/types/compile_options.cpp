#include "core/runtime/types/compile_options.h"

#include "core/runtime/types/protobuf.h"

namespace offload::runtime {
namespace {

using protobuf::Writer;

// Field numbers, one line for each message of XLA's compile_options.proto. A map is a repeated key-value message.
constexpr uint64_t kBuildOptions = 3, kOptionOverrides = 7;
constexpr uint64_t kOrdinal = 1, kReplicas = 4, kPartitions = 5, kUseSpmd = 6, kAssignment = 9, kShardResults = 12,
                   kUseShardy = 19;
constexpr uint64_t kReplicaCount = 1, kComputationCount = 2, kComputationDevices = 3;
constexpr uint64_t kReplicaDevices = 1;
constexpr uint64_t kKey = 1, kValue = 2;
constexpr uint64_t kStringFlag = 1, kBoolFlag = 2, kIntFlag = 3;

struct EncodeFlag {
  Writer operator()(const std::string& value) const { return Writer().text(kStringFlag, value); }
  Writer operator()(bool value) const { return Writer().integer(kBoolFlag, value); }
  Writer operator()(int64_t value) const { return Writer().integer(kIntFlag, value); }
};

Writer build_options(const std::vector<int64_t>& chips, const std::vector<bool>& free_results) {
  Writer assignment;
  assignment.integer(kReplicaCount, 1).integer(kComputationCount, std::ssize(chips));
  for (const int64_t chip : chips) assignment.message(kComputationDevices, Writer().integer(kReplicaDevices, chip));

  // The plugin aborts the process if the counts of replicas and partitions are left out.
  Writer options;
  options.integer(kOrdinal, -1).integer(kReplicas, 1).integer(kPartitions, std::ssize(chips));
  options.message(kAssignment, assignment);
  if (chips.size() > 1) options.integer(kUseSpmd, 1).integer(kUseShardy, 1);
  for (const bool is_free : free_results) options.integer(kShardResults, is_free ? 1 : 0);
  return options;
}

}  // namespace

std::string serialize(const CompileOptions& options) {
  Settings flags = options.flags;
  // Against StableHLO's specification, the CPU plugin's default loses NaN in `maximum` and `minimum`.
  flags.try_emplace("xla_cpu_enable_fast_min_max", false);

  Writer proto;
  proto.message(kBuildOptions, build_options(options.chips, options.free_results));
  for (const auto& [name, value] : flags) {
    proto.message(kOptionOverrides, Writer().text(kKey, name).message(kValue, std::visit(EncodeFlag{}, value)));
  }
  return proto.bytes();
}

}  // namespace offload::runtime
