#pragma once

#include <string_view>
#include <vector>

#include "core/runtime/chip.h"
#include "core/runtime/compilation.h"
#include "core/runtime/compile_options.h"
#include "core/runtime/handle.h"
#include "core/runtime/plugin.h"

namespace offload::runtime {

// Chips that are not there, to compile for. Thread-safe.
class Topology {
 public:
  // `name` is one that the plugin knows, such as "v5e:2x2".
  Topology(const Plugin& plugin, std::string_view name);

  const std::string& platform() const { return platform_; }
  const std::vector<Chip>& chips() const { return chips_; }

  Compilation compile(std::string_view stablehlo, const CompileOptions& options = {}) const;

 private:
  Handle<PJRT_TopologyDescription> handle_;
  std::string platform_;
  std::vector<Chip> chips_;
};

}  // namespace offload::runtime
