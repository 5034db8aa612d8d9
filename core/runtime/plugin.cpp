#include "core/runtime/plugin.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <system_error>
#include <utility>
#include <vector>

#include "core/runtime/environment.h"
#include "core/runtime/ffi_extension.h"
#include "core/runtime/pjrt.h"

namespace offload::runtime {
namespace {

namespace fs = std::filesystem;

// The oldest StableHLO that has every op and attribute that Offload prints.
constexpr std::array<int64_t, 3> kStablehloNeeded = {1, 4, 0};

// Puts the process's signal handlers back. Julia's collector relies on its own, and libtpu installs crash reporters.
class SignalKeeper {
 public:
  SignalKeeper() {
    for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals.at(i), nullptr, &actions_.at(i));
  }
  SignalKeeper(const SignalKeeper&) = delete;
  SignalKeeper& operator=(const SignalKeeper&) = delete;
  ~SignalKeeper() {
    for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals.at(i), &actions_.at(i), nullptr);
  }

 private:
  static constexpr std::array kSignals = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGINT, SIGTERM, SIGUSR2};

  std::array<struct sigaction, kSignals.size()> actions_{};
};

fs::path first_existing(std::span<const fs::path> candidates) {
  std::string looked_at;
  for (const fs::path& candidate : candidates) {
    // A full path also keeps dlopen from searching for a bare file name somewhere else.
    std::error_code missing;
    fs::path found = fs::canonical(candidate, missing);
    if (!missing) return found;
    looked_at += fmt::format("\n  {}", candidate.string());
  }
  throw Error(fmt::format("no PJRT plugin was found. Looked for:{}", candidates.empty() ? " nothing" : looked_at));
}

void* open(const fs::path& path) {
  // XLA prints informational messages to standard error unless this variable is set while it loads.
  constexpr const char* kLogLevel = "TF_CPP_MIN_LOG_LEVEL";
  const ScopedVariables quiet({{kLogLevel, variable(kLogLevel).value_or("1")}});
  // RTLD_LOCAL keeps the plugin's copy of LLVM apart from Julia's.
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw Error(fmt::format("{} is not a usable PJRT plugin: {}", path.string(), dlerror()));
  return library;
}

const PJRT_Api& find_api(void* library, const fs::path& path) {
  auto* get_api = reinterpret_cast<const PJRT_Api* (*)()>(dlsym(library, "GetPjrtApi"));
  const PJRT_Api* api = get_api != nullptr ? get_api() : nullptr;
  if (api == nullptr) throw Error(fmt::format("{} is not a PJRT plugin: it offers no GetPjrtApi", path.string()));
  return *api;
}

// Entries are only ever appended to the table, so one check of the newest that the runtime calls covers them all.
void check_version(const PJRT_Api& api, const fs::path& path) {
  const PJRT_Api_Version& version = api.pjrt_api_version;
  if (version.major_version != PJRT_API_MAJOR ||
      api.struct_size <= offsetof(PJRT_Api, PJRT_Executable_GetCompiledMemoryStats)) {
    throw Error(fmt::format("{} implements PJRT {}.{}, which is incompatible with the {}.{} that Offload was built for",
                            path.string(), version.major_version, version.minor_version, PJRT_API_MAJOR,
                            PJRT_API_MINOR));
  }
}

// Empty if the plugin does not state it.
std::vector<int64_t> stated_version(const PJRT_Api& api, std::string_view name) {
  const auto found = OFFLOAD_PJRT_CALL(api, PJRT_Plugin_Attributes);
  for (const PJRT_NamedValue& attribute : std::span(found.attributes, found.num_attributes)) {
    if (pjrt::name_of(attribute) == name && attribute.type == PJRT_NamedValue_kInt64List) {
      return {attribute.int64_array_value, attribute.int64_array_value + attribute.value_size};
    }
  }
  return {};
}

// Returns the newest version that the plugin reads.
std::string check_stablehlo_version(const PJRT_Api& api, const fs::path& path) {
  const std::vector<int64_t> oldest = stated_version(api, "stablehlo_minimum_version");
  const std::vector<int64_t> newest = stated_version(api, "stablehlo_current_version");
  if (newest.empty()) return "of no stated version";
  if (std::ranges::lexicographical_compare(newest, kStablehloNeeded) ||
      std::ranges::lexicographical_compare(kStablehloNeeded, oldest)) {
    throw Error(fmt::format("{} reads StableHLO {} to {}, and Offload writes {}", path.string(), fmt::join(oldest, "."),
                            fmt::join(newest, "."), fmt::join(kStablehloNeeded, ".")));
  }
  return fmt::to_string(fmt::join(newest, "."));
}

const PJRT_Extension_Base* find_extension(const PJRT_Api& api, PJRT_Extension_Type type) {
  const PJRT_Extension_Base* extension = api.extension_start;
  while (extension != nullptr && extension->type != type) extension = extension->next;
  return extension;
}

const pjrt::FfiExtension& find_ffi_extension(const PJRT_Api& api) {
  const PJRT_Extension_Base* extension = find_extension(api, PJRT_Extension_Type_FFI);
  if (extension == nullptr || extension->struct_size < sizeof(pjrt::FfiExtension)) {
    throw Error("this PJRT plugin cannot register FFI handlers");
  }
  return *reinterpret_cast<const pjrt::FfiExtension*>(extension);
}

}  // namespace

Plugin::Plugin(const PJRT_Api& api, void* library, fs::path path)
    : api_(api), library_(library), path_(std::move(path)) {
  OFFLOAD_PJRT_CALL(api, PJRT_Plugin_Initialize);
  versions_ = fmt::format("PJRT {}.{}, StableHLO {}", api.pjrt_api_version.major_version,
                          api.pjrt_api_version.minor_version, check_stablehlo_version(api, path_));
}

std::shared_ptr<Plugin> Plugin::load(std::span<const fs::path> candidates) {
  // Keyed on dlopen's handle, which is the same by whichever path a library is reached.
  static std::map<void*, std::shared_ptr<Plugin>> loaded;
  static std::mutex mutex;

  const fs::path path = first_existing(candidates);
  const std::scoped_lock lock(mutex);
  const SignalKeeper keeper;
  void* library = open(path);
  std::shared_ptr<Plugin>& plugin = loaded[library];
  if (plugin == nullptr) {
    const PJRT_Api& api = find_api(library, path);
    check_version(api, path);
    plugin.reset(new Plugin(api, library, path));
  }
  return plugin;
}

bool Plugin::is_for_gpus() const { return find_extension(api_, PJRT_Extension_Type_Gpu_Custom_Call) != nullptr; }

void Plugin::register_handler(std::string_view name, void* handler) {
  if (handler == nullptr) throw Error(fmt::format("the FFI handler for '{}' is null", name));

  const std::scoped_lock lock(handlers_mutex_);
  if (const auto known = handlers_.find(name); known != handlers_.end()) {
    if (known->second == handler) return;
    throw Error(fmt::format("'{}' already has another FFI handler", name));
  }

  constexpr std::string_view kPlatform = "Host";
  pjrt::call(api_, find_ffi_extension(api_).register_handler,
             {.name = name.data(),
              .name_size = name.size(),
              .handler = handler,
              .platform = kPlatform.data(),
              .platform_size = kPlatform.size()});
  handlers_.emplace(name, handler);
}

}  // namespace offload::runtime
