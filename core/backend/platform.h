#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/runtime/client.h"
#include "core/runtime/topology.h"

namespace offload::backend {

// The most chips that the host's processors can stand for.
constexpr int64_t kMostCpuChips = 256;

struct PlatformName {
  std::string plugin;         // "cpu", "cuda", "tpu" or a path
  std::string topology = {};  // if given, the chips are only compiled for
  int64_t cpu_chips = 1;      // how many the host's processors stand for

  auto operator<=>(const PlatformName&) const = default;
};

// A plugin's chips, real or not. It is opened once, and stays for the life of the process. Thread-safe.
class Platform {
 public:
  static const Platform& open(const PlatformName& name);
  // One that starts after the hosts have joined has the chips of them all, and waits until all have opened it.
  static bool has_started_accelerator();

  const PlatformName& name() const { return name_; }
  // As the plugin says: "cpu", "cuda", "tpu" or its own.
  const std::string& kind() const { return client_ ? client_->platform() : topology_->platform(); }
  const std::vector<runtime::Chip>& chips() const { return client_ ? client_->chips() : topology_->chips(); }
  size_t first_local_chip() const;
  const runtime::Plugin& plugin() const { return *plugin_; }

  bool can_run() const { return client_ != nullptr; }
  // Throws unless it can run.
  const runtime::Client& client() const;
  const runtime::Topology& topology() const { return topology_.value(); }

  // Differs wherever an executable from elsewhere might not do: the plugin's build, and the processor.
  const std::string& fingerprint() const { return fingerprint_; }

 private:
  explicit Platform(PlatformName name);

  PlatformName name_;
  std::shared_ptr<runtime::Plugin> plugin_;
  std::shared_ptr<runtime::Client> client_;
  std::optional<runtime::Topology> topology_;
  std::string fingerprint_;
};

}  // namespace offload::backend
