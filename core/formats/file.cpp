#include "core/formats/file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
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

class OpenFile {
 public:
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  explicit OpenFile(const fs::path& path) : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (descriptor_ < 0) fail_with_errno("read", path);
    if (fstat(descriptor_, &status_) == 0 && S_ISREG(status_.st_mode)) return;
    close(descriptor_);
    fail("read", path, S_ISDIR(status_.st_mode) ? "it is a folder" : "it is not a regular file");
  }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() { close(descriptor_); }

  int descriptor() const { return descriptor_; }
  size_t size() const { return static_cast<size_t>(status_.st_size); }

 private:
  int descriptor_;
  struct stat status_{};
};

}  // namespace

Bytes map_file(const fs::path& path) {
  const OpenFile file(path);
  const size_t size = file.size();
  if (size == 0) return {};
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, file.descriptor(), 0);
  if (start == MAP_FAILED) fail_with_errno("read", path);
  return {{static_cast<char*>(start), size}, std::shared_ptr<void>(start, [size](void* at) { munmap(at, size); })};
}

Bytes read_file(const fs::path& path) {
  const OpenFile file(path);
  Block block(file.size());
  for (size_t done = 0; done < file.size();) {
    const ssize_t count = read(file.descriptor(), block.data() + done, file.size() - done);
    if (count == 0) fail("read", path, "it became shorter meanwhile");
    if (count < 0 && errno != EINTR) fail_with_errno("read", path);
    if (count > 0) done += static_cast<size_t>(count);
  }
  return std::move(block).finish();
}

AtomicFile::AtomicFile(const fs::path& path) : path_(path) {
  // Renaming would replace a link or a device, where the user means what it leads to.
  std::error_code absent;
  const fs::file_status old = fs::status(path, absent);
  if (fs::is_directory(old)) fail("write", path, "it is a folder");
  if (fs::exists(old) && !fs::is_regular_file(old)) fail("write", path, "it is not a regular file");
  if (fs::exists(old) && fs::is_symlink(path)) path_ = fs::canonical(path);

  static std::atomic<int> serial = 0;
  do {
    temporary_ = path_.parent_path() / fmt::format(".offload-{}-{}.part", getpid(), serial++);
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  } while (descriptor_ < 0 && errno == EEXIST);
  if (descriptor_ < 0) fail_with_errno("write", path);
  if (fs::exists(old)) fchmod(descriptor_, static_cast<mode_t>(old.permissions()));
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail_with_errno("write", path_);
    if (count > 0) bytes.remove_prefix(static_cast<size_t>(count));
  }
}

void AtomicFile::close() {
  if (descriptor_ < 0) return;
  if (fsync(descriptor_) != 0 || ::close(std::exchange(descriptor_, -1)) != 0) fail_with_errno("write", path_);
}

void AtomicFile::commit() {
  close();
  if (std::rename(temporary_.c_str(), path_.c_str()) != 0) fail_with_errno("write", path_);
  temporary_.clear();
}

}  // namespace offload::formats
