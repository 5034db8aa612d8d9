#include "core/backend/platform.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <fstream>
#include <map>
#include <mutex>
#include <utility>

#include "core/backend/cuda/cuda.h"
#include "core/backend/plugins.h"
#include "core/formats/file.h"
#include "core/hosts/group.h"
#include "core/jit/run.h"
#include "core/kernels/handlers.h"
#include "core/runtime/environment.h"
#include "core/runtime/large_blocks.h"

namespace offload::backend {
namespace {

using runtime::Error;

constinit std::atomic<bool> has_accelerator_client = false;

void check(const PlatformName& name) {
  if (name.cpu_chips != 1 && name.plugin != "cpu") throw Error("only the CPU can stand for several devices");
  if (name.cpu_chips < 1 || name.cpu_chips > kMostCpuChips) {
    throw Error(fmt::format("the CPU can stand for 1 to {} devices, not {}", kMostCpuChips, name.cpu_chips));
  }
  if (!name.topology.empty() && name.plugin == "cpu") throw Error("the cpu plugin takes no topology");
  if (!name.topology.empty() || has_hardware(name.plugin)) return;
  throw Error(
      name.plugin == "cuda"
          ? R"(this machine has no NVIDIA GPU, or its driver is not loaded. To compile for one, give the topology "h100")"
          : R"(this machine has no TPU. To compile for one, give a topology such as "v5e:2x2")");
}

// A loop that touches fewer bytes in an iteration becomes one function, and any other starts a kernel for each op. Just
// above XLA's own bound of 1 KiB, an iteration is 25 times as slow.
constexpr const char* kCpuFlags = "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=65536";

// The user's flags come last, so that they win. XLA takes a value that does not start as a flag for a file of them.
std::string cpu_flags() {
  const std::string own = runtime::variable("XLA_FLAGS").value_or("");
  const size_t start = own.find_first_not_of(" \t\r\n");
  const bool is_file = start != std::string::npos && own[start] != '-';
  return fmt::format("{} {}", kCpuFlags, is_file ? std::string(formats::read_file(own).view) : own);
}

// No compile option reaches these flags. The plugin reads them from the environment, once, for its first client.
std::shared_ptr<runtime::Client> create_cpu_client(const std::shared_ptr<runtime::Plugin>& plugin,
                                                   const runtime::Settings& settings) {
  runtime::manage_large_blocks(plugin->library());
  const runtime::ScopedVariables flags({{"XLA_FLAGS", cpu_flags()}});
  return runtime::Client::create(plugin, settings);
}

std::shared_ptr<runtime::Client> create_client(const std::shared_ptr<runtime::Plugin>& plugin,
                                               const PlatformName& name) {
  // The plugin's own default is four.
  if (name.plugin == "cpu") return create_cpu_client(plugin, {{"cpu_device_count", name.cpu_chips}});
  const hosts::Group* group = hosts::Group::joined();
  if (group && group->count() == 1) group = nullptr;
  auto client = plugin->is_for_gpus() ? cuda::create_client(plugin, group)
                                      : runtime::Client::create(plugin, {}, group ? group->store() : nullptr);
  has_accelerator_client = true;
  return client;
}

runtime::Topology open_topology(const runtime::Plugin& plugin, const std::string& name) {
  if (plugin.is_for_gpus()) return cuda::open_topology(plugin, name);
  try {
    return {plugin, name};
  } catch (const Error& error) {
    throw Error(fmt::format(R"("{}" is not a topology such as "v5e:2x2" or "v4:2x2x1": {})", name, error.what()));
  }
}

// The first processor's model and features, on x86-64 or Arm.
std::string describe_processor() {
  std::string description;
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line) && !line.empty();) {
    for (const char* key : {"vendor_id", "cpu family", "model", "flags", "Features", "CPU "}) {
      if (line.starts_with(key)) description += line;
    }
  }
  return description;
}

std::string make_fingerprint(const runtime::Plugin& plugin, const runtime::Chip& chip) {
  std::error_code ignored;
  std::string text =
      fmt::format("{} {} {} {} {} {}", plugin.versions(), std::filesystem::file_size(plugin.path(), ignored),
                  std::filesystem::last_write_time(plugin.path(), ignored).time_since_epoch().count(), chip.kind,
                  describe_processor(), kCpuFlags);
  for (const char* variable : {"XLA_FLAGS", "LIBTPU_INIT_ARGS"}) {
    if (const char* flags = std::getenv(variable)) text += fmt::format(" {}={}", variable, flags);
  }
  return text;
}

}  // namespace

Platform::Platform(PlatformName name) : name_(std::move(name)), plugin_(load_plugin(name_.plugin)) {
  if (name_.topology.empty()) {
    client_ = create_client(plugin_, name_);
  } else {
    topology_ = open_topology(*plugin_, name_.topology);
  }
  if (kind() == "cpu") {
    for (const auto& [target, function] : kernels::handlers()) plugin_->register_handler(target, function);
    plugin_->register_handler(jit::kTarget, jit::handler());
  }
  fingerprint_ = make_fingerprint(*plugin_, chips().at(0));
}

const Platform& Platform::open(const PlatformName& name) {
  // Never destroyed: finalizers free buffers, and XLA's threads live, until the process is gone.
  static auto& opened = *new std::map<PlatformName, std::unique_ptr<Platform>>;
  static std::mutex mutex;

  check(name);
  const std::scoped_lock lock(mutex);
  std::unique_ptr<Platform>& platform = opened[name];
  if (!platform) platform.reset(new Platform(name));
  return *platform;
}

bool Platform::has_started_accelerator() { return has_accelerator_client; }

size_t Platform::first_local_chip() const {
  return static_cast<size_t>(std::ranges::find_if(chips(), &runtime::Chip::is_local) - chips().begin());
}

const runtime::Client& Platform::client() const {
  if (client_) return *client_;
  throw Error(fmt::format("the topology {} can only be compiled for: nothing runs on it, and it holds no data",
                          name_.topology));
}

}  // namespace offload::backend
