#include "core/backend/cache.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <map>
#include <mutex>
#include <vector>

#include "core/formats/file.h"
#include "core/runtime/types/error.h"

namespace offload::backend {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kDefaultMegabytes = 1024;
constexpr std::string_view kExtension = ".executable";
// A process lists the folder when it first writes to it, and then each time that it has filled this share of it.
constexpr uint64_t kTrimsPerFill = 16;

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

fs::path default_folder() {
  if (!variable("OFFLOAD_CACHE_DIR").empty()) return variable("OFFLOAD_CACHE_DIR");
  if (!variable("XDG_CACHE_HOME").empty()) return fs::path(variable("XDG_CACHE_HOME")) / "offload" / "executables";
  return variable("HOME").empty() ? fs::path() : fs::path(variable("HOME")) / ".cache" / "offload" / "executables";
}

bool make_private_folder(const fs::path& folder) {
  std::error_code ignored;
  if (fs::create_directories(folder, ignored)) fs::permissions(folder, fs::perms::owner_all, ignored);
  struct stat found{};
  return stat(folder.c_str(), &found) == 0 && S_ISDIR(found.st_mode) && found.st_uid == geteuid() &&
         (found.st_mode & S_IWOTH) == 0;
}

// With the key in it, so that an entry under another's name is damaged too.
std::string checksum(const Cache::Key& key, std::string_view contents) { return Cache::key({key, contents}); }

bool is_time_to_trim(const fs::path& folder, uint64_t added, uint64_t most_bytes) {
  static std::map<fs::path, uint64_t> since_trim;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const auto [written, is_first] = since_trim.try_emplace(folder, 0);
  written->second += added;
  if (!is_first && written->second < most_bytes / kTrimsPerFill) return false;
  written->second = 0;
  return true;
}

}  // namespace

std::optional<Cache> Cache::from_environment() {
  uint64_t megabytes = kDefaultMegabytes;
  const std::string_view stated = variable("OFFLOAD_CACHE_MB");
  std::from_chars(stated.data(), stated.data() + stated.size(), megabytes);
  const fs::path folder = default_folder();
  if (megabytes == 0 || !make_private_folder(folder)) return std::nullopt;
  return Cache(folder, std::min(megabytes, UINT64_MAX >> 20) << 20);
}

Cache::Key Cache::key(std::initializer_list<std::string_view> parts) {
  std::vector<XXH128_hash_t> hashes;
  for (const std::string_view part : parts) hashes.push_back(XXH3_128bits(part.data(), part.size()));
  const XXH128_hash_t hash = XXH3_128bits(hashes.data(), hashes.size() * sizeof(XXH128_hash_t));
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::optional<std::string> Cache::find(const Key& key) const {
  const fs::path path = folder_ / (key + std::string(kExtension));
  std::error_code failure;
  if (fs::file_size(path, failure) > most_bytes_ || failure) return std::nullopt;
  try {
    const formats::Bytes bytes = formats::read_file(path);
    const std::string_view entry = bytes.view;
    const std::string_view contents = entry.substr(std::min(key.size(), entry.size()));
    if (!entry.starts_with(checksum(key, contents))) return std::nullopt;
    fs::last_write_time(path, fs::file_time_type::clock::now(), failure);
    return std::string(contents);
  } catch (const formats::Error&) {
    return std::nullopt;
  }
}

void Cache::store(const Key& key, const std::function<std::string()>& make) const {
  try {
    const std::string contents = make();
    if (contents.size() > most_bytes_ / 2) return;
    formats::AtomicFile file(folder_ / (key + std::string(kExtension)));
    file.write(checksum(key, contents));
    file.write(contents);
    file.commit();
    if (is_time_to_trim(folder_, contents.size(), most_bytes_)) trim();
  } catch (const formats::Error&) {
    return;  // The disk is full, or read-only.
  } catch (const runtime::Error&) {
    return;  // The plugin cannot serialize this program.
  }
}

// It leaves the share that may be written before the next time.
void Cache::trim() const {
  struct Entry {
    fs::file_time_type used;
    uint64_t bytes = 0;
    fs::path path;
  };
  std::vector<Entry> entries;
  std::error_code failure;
  for (fs::directory_iterator item(folder_, failure); !failure && item != end(item); item.increment(failure)) {
    if (item->path().extension() != kExtension) continue;
    std::error_code gone;
    Entry entry{item->last_write_time(gone), item->file_size(gone), item->path()};
    if (!gone) entries.push_back(std::move(entry));
  }
  std::ranges::sort(entries, std::greater(), &Entry::used);
  uint64_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.bytes;
    if (total > most_bytes_ - most_bytes_ / kTrimsPerFill) fs::remove(entry.path, failure);
  }
}

}  // namespace offload::backend
