// The tool's commands, one to a file. docs/reference/cli.md describes them. Each throws if it cannot do its job.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "core/formats/json.h"

namespace offload::backend {
class Device;
struct Module;
}  // namespace offload::backend

namespace offload::saved {
struct Program;
class State;
}  // namespace offload::saved

namespace offload::cli {

using formats::Json;

enum class Status : uint8_t { kDone = 0, kFailed = 1, kMisused = 2, kThrew = 3 };

struct Options {
  std::string path;  // of the program, or the bundle
  std::vector<std::string> inputs;
  std::string output;
  std::string device;  // empty for the default
  uint64_t seed = 0;
  size_t runs = 10;
  std::pair<size_t, size_t> part = {1, 1};  // which share of a bundle's programs, of how many
  bool checks_device = false;
  bool is_json = false;
};

// What a command has to say, for people and for programs.
struct Report {
  std::string text;
  Json::Object json;
  Status status = Status::kDone;
};

// For a run that ended in an exception.
Report thrown(const saved::State& state);

Report run(const Options& options);
Report inspect(const Options& options);
Report bench(const Options& options);
Report export_stablehlo(const Options& options);
Report replay(const Options& options);
using Lowering = backend::Module (*)(const saved::Program& program, const backend::Device& device);
Report replay_with(const Options& options, Lowering lower);
Report devices(const Options& options);

}  // namespace offload::cli
