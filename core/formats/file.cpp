#include "core/formats/file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <mutex>
#include <set>
#include <tuple>
#include <utility>

namespace offload::formats {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(std::string_view action, const fs::path& path, std::string_view why) {
  throw Error(fmt::format("cannot {} {}: {}", action, path.string(), why));
}

[[noreturn]] void fail_with_errno(std::string_view action, const fs::path& path) {
  fail(action, path, std::generic_category().message(errno));
}

constexpr std::string_view kPartPrefix = ".offload-";
constexpr std::string_view kPartExtension = ".part";
constexpr mode_t kReadAndWrite = 0666;

fs::path folder_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

fs::path next_part_name(const fs::path& path) {
  static std::atomic<int> serial = 0;
  return folder_of(path) / fmt::format("{}{}-{}{}", kPartPrefix, getpid(), serial++, kPartExtension);
}

std::string path_of(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

// A writer holds a lock on its file, which the system releases however the process ends.
void remove_if_abandoned(const fs::path& part) {
  const int descriptor = open(part.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
  if (descriptor < 0) return;
  if (flock(descriptor, LOCK_SH | LOCK_NB) == 0) unlink(part.c_str());
  close(descriptor);
}

// A process lists each folder only once, since it may write thousands of files there.
void remove_abandoned_parts(const fs::path& folder) {
  static std::set<fs::path> listed;
  static std::mutex mutex;
  std::error_code failure;
  if (const std::scoped_lock lock(mutex); !listed.insert(fs::absolute(folder, failure)).second) return;
  for (fs::directory_iterator item(folder, failure); !failure && item != end(item); item.increment(failure)) {
    const std::string name = item->path().filename();
    if (name.starts_with(kPartPrefix) && name.ends_with(kPartExtension)) remove_if_abandoned(item->path());
  }
}

// Faulting fresh memory in, one small page at a time, takes longer than copying a file into it.
void ask_for_huge_pages(std::span<char> memory) {
  constexpr size_t kHugePage = size_t{2} << 20;
  void* start = memory.data();
  size_t size = memory.size();
  if (std::align(kHugePage, kHugePage, start, size)) madvise(start, size - size % kHugePage, MADV_HUGEPAGE);
}

}  // namespace

// Without O_NONBLOCK, opening a pipe would wait for a writer.
InputFile::InputFile(const fs::path& path) : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) fail_with_errno("read", path);
  if (fstat(descriptor_, &status_) == 0 && S_ISREG(status_.st_mode)) return;
  close(descriptor_);
  fail("read", path, S_ISDIR(status_.st_mode) ? "it is a folder" : "it is not a regular file");
}

InputFile::~InputFile() { close(descriptor_); }

void InputFile::read(size_t offset, std::span<char> destination) const {
  ask_for_huge_pages(destination);
  while (!destination.empty()) {
    const ssize_t count = pread(descriptor_, destination.data(), destination.size(), static_cast<off_t>(offset));
    if (count == 0) break;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw Error("it cannot be read: " + std::generic_category().message(errno));
    offset += static_cast<size_t>(count);
    destination = destination.subspan(static_cast<size_t>(count));
  }
  const auto version = [](const struct stat& file) {
    return std::tuple(file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec);
  };
  struct stat now{};
  if (!destination.empty() || (fstat(descriptor_, &now) == 0 && version(now) != version(status_))) {
    throw Error("it changed while it was being read");
  }
}

Bytes InputFile::read(size_t offset, size_t count) const {
  check_within(offset, count, size());
  Block block(count);
  read(offset, std::span(block.data(), count));
  return std::move(block).finish();
}

Bytes read_file(const fs::path& path) {
  const InputFile file(path);
  return in_file(path, [&] { return file.read(0, file.size()); });
}

AtomicFile::AtomicFile(const fs::path& path) : path_(path) {
  // Renaming would replace a link or a device, where the user means what it leads to.
  std::error_code absent;
  const fs::file_status old = fs::status(path, absent);
  if (fs::is_directory(old)) fail("write", path, "it is a folder");
  if (fs::exists(old) && !fs::is_regular_file(old)) fail("write", path, "it is not a regular file");
  if (fs::exists(old) && fs::is_symlink(path)) path_ = fs::canonical(path);

  remove_abandoned_parts(folder_of(path_));
  if (!open_unnamed()) open_named();
  if (fs::exists(old)) fchmod(descriptor_, static_cast<mode_t>(old.permissions()));
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
  close(descriptor_);
}

bool AtomicFile::open_unnamed() {
  descriptor_ = open(folder_of(path_).c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, kReadAndWrite);
  if (descriptor_ < 0) return false;
  // Only /proc can give it a name.
  if (access(path_of(descriptor_).c_str(), F_OK) != 0) {
    close(descriptor_);
    return false;
  }
  flock(descriptor_, LOCK_EX);
  return true;
}

void AtomicFile::open_named() {
  while (true) {
    temporary_ = next_part_name(path_);
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kReadAndWrite);
    if (descriptor_ < 0 && errno == EEXIST) continue;
    if (descriptor_ < 0) fail_with_errno("write", path_);
    flock(descriptor_, LOCK_EX);
    // Until it was locked, another process could take it for abandoned.
    if (access(temporary_.c_str(), F_OK) == 0) return;
    close(descriptor_);
  }
}

// False if the name is taken.
bool AtomicFile::link_to(const fs::path& name) const {
  if (linkat(AT_FDCWD, path_of(descriptor_).c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0) return true;
  if (errno != EEXIST) fail_with_errno("write", path_);
  return false;
}

void AtomicFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail_with_errno("write", path_);
    if (count > 0) bytes.remove_prefix(static_cast<size_t>(count));
  }
}

void AtomicFile::flush() {
  if (fsync(descriptor_) != 0) fail_with_errno("write", path_);
}

void AtomicFile::commit() {
  flush();
  if (temporary_.empty() && link_to(path_)) return;
  // Only renaming replaces a file in one step.
  while (temporary_.empty()) {
    if (const fs::path name = next_part_name(path_); link_to(name)) temporary_ = name;
  }
  if (std::rename(temporary_.c_str(), path_.c_str()) != 0) fail_with_errno("write", path_);
  temporary_.clear();
}

}  // namespace offload::formats
