#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace offload::backend {

// Executables on disk, one file each. Any number of threads and processes may share a folder: an entry appears whole or
// not at all, and has a checksum. Nothing here throws, since a cache that does not work only costs time.
class Cache {
 public:
  using Key = std::string;

  Cache(std::filesystem::path folder, uint64_t most_bytes) : folder_(std::move(folder)), most_bytes_(most_bytes) {}

  // From OFFLOAD_CACHE_DIR and OFFLOAD_CACHE_MB. Nothing if it is turned off, or if there is no folder that only this
  // user can write to: an entry is machine code.
  static std::optional<Cache> from_environment();

  static Key key(std::initializer_list<std::string_view> parts);

  std::optional<std::string> find(const Key& key) const;
  // Makes room by removing the entries that were used longest ago. `make` may throw a runtime::Error.
  void store(const Key& key, const std::function<std::string()>& make) const;

 private:
  void trim() const;

  std::filesystem::path folder_;
  uint64_t most_bytes_;
};

}  // namespace offload::backend
