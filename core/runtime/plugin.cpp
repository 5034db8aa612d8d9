#include "core/runtime/plugin.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <cstdlib>
#include <system_error>

#include "core/runtime/ffi_extension.h"
#include "core/runtime/huge_pages.h"
#include "core/runtime/pjrt.h"

namespace offload::runtime {
namespace {

namespace fs = std::filesystem;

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
  const bool silence = std::getenv(kLogLevel) == nullptr;
  if (silence) setenv(kLogLevel, "1", /*replace=*/0);
  // RTLD_LOCAL keeps the plugin's copy of LLVM apart from Julia's.
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (silence) unsetenv(kLogLevel);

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

const pjrt::FfiExtension& find_ffi_extension(const PJRT_Api& api) {
  for (const PJRT_Extension_Base* extension = api.extension_start; extension != nullptr; extension = extension->next) {
    if (extension->type == PJRT_Extension_Type_FFI && extension->struct_size >= sizeof(pjrt::FfiExtension)) {
      return *reinterpret_cast<const pjrt::FfiExtension*>(extension);
    }
  }
  throw Error("this PJRT plugin cannot register FFI handlers");
}

}  // namespace

std::shared_ptr<Plugin> Plugin::load(std::span<const fs::path> candidates) {
  // Keyed on dlopen's handle, which is the same by whichever path a library is reached.
  static std::map<void*, std::shared_ptr<Plugin>> loaded;
  static std::mutex mutex;

  const fs::path path = first_existing(candidates);
  const std::scoped_lock lock(mutex);
  void* library = open(path);
  std::shared_ptr<Plugin>& plugin = loaded[library];
  if (plugin == nullptr) {
    const PJRT_Api& api = find_api(library, path);
    check_version(api, path);
    prefer_huge_pages(library);
    OFFLOAD_PJRT_CALL(api, PJRT_Plugin_Initialize);
    plugin.reset(new Plugin(api));
  }
  return plugin;
}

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
