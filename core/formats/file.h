// Whole files. Every failure is an Error that names the file.
#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <span>
#include <string_view>

#include "core/formats/bytes.h"
#include "core/formats/error.h"

namespace offload::formats {

// A file that is being read. It is never mapped: mapped bytes change with the file, and reading them after it has been
// truncated kills the process.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  size_t size() const { return static_cast<size_t>(status_.st_size); }
  // These throw if the file has been written to since it was opened. Their Errors leave its name to `in_file`.
  void read(size_t offset, std::span<char> destination) const;
  Bytes read(size_t offset, size_t count) const;  // aligned as a Block is

 private:
  int descriptor_;
  struct stat status_{};
};

// Aligned as a Block is.
Bytes read_file(const std::filesystem::path& path);

// What `parse` returns, with the file's name added to its Errors.
auto in_file(const std::filesystem::path& path, const auto& parse) {
  try {
    return parse();
  } catch (const Error& error) {
    throw Error(path.string() + ": " + error.what());
  }
}

// A file that appears whole or not at all. Until `commit`, whatever is at its path stays as it is.
//
// It has no name while it is written, so a process that is killed leaves nothing. On a file system that cannot do that
// it is a hidden `.part` file, which the next process that writes to the folder removes if its writer is gone.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  // Waits for the disk, which may turn out to be full. Flush all of several files before committing any.
  void flush();
  void commit();

 private:
  bool open_unnamed();
  void open_named();
  bool link_to(const std::filesystem::path& name) const;

  std::filesystem::path path_;
  std::filesystem::path temporary_;  // empty while it has no name
  int descriptor_ = -1;
};

}  // namespace offload::formats
