#pragma once

#include <string_view>
#include <vector>

#include "core/runtime/compilation.h"
#include "core/runtime/handle.h"
#include "core/runtime/plugin.h"
#include "core/runtime/types/chip.h"
#include "core/runtime/types/compile_options.h"

namespace offload::runtime {

// Chips that are not there, to compile for. Thread-safe.
class Topology {
 public:
  // `name`, such as "v5e:2x2", and the settings are the plugin's own.
  Topology(const Plugin& plugin, std::string_view name, const Settings& settings = {});

  const std::string& platform() const { return platform_; }
  const std::vector<Chip>& chips() const { return chips_; }

  // For a plugin that does not say.
  void describe_chips(const std::string& kind, int64_t memory) {
    for (Chip& chip : chips_) chip = {chip.id, kind, memory};
  }

  Compilation compile(std::string_view stablehlo, const CompileOptions& options = {}) const;

 private:
  Handle<PJRT_TopologyDescription> handle_;
  std::string platform_;
  std::vector<Chip> chips_;
};

}  // namespace offload::runtime
