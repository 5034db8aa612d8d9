#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "core/runtime/handle.h"
#include "core/runtime/types/error.h"

namespace offload::runtime {

// A shared library that implements PJRT for one kind of device. Thread-safe.
class Plugin {
 public:
  // Loads the first candidate that exists. A library is initialised once and never unloaded, because it starts threads
  // that nothing can stop; loading it again gives the same Plugin.
  static std::shared_ptr<Plugin> load(std::span<const std::filesystem::path> candidates);

  // Makes an `XLA_FFI_Handler*` the target of the custom calls named `name` in programs compiled for the CPU from now
  // on. Repeating a registration does nothing; giving a name a second handler is an error.
  void register_handler(std::string_view name, void* handler);

  // Whether it is XLA's own for GPUs, which shows before it has a client.
  bool is_for_gpus() const;

  const PJRT_Api& api() const { return api_; }
  void* library() const { return library_; }  // dlopen's handle
  const std::filesystem::path& path() const { return path_; }
  // Such as "PJRT 0.81, StableHLO 1.13.3".
  const std::string& versions() const { return versions_; }

 private:
  Plugin(const PJRT_Api& api, void* library, std::filesystem::path path);

  const PJRT_Api& api_;
  void* library_;
  std::filesystem::path path_;
  std::string versions_;
  std::mutex handlers_mutex_;
  std::map<std::string, void*, std::less<>> handlers_;
};

}  // namespace offload::runtime
