// Whole files. Every failure is an Error that names the file.
#pragma once

#include <filesystem>
#include <string_view>

#include "core/formats/bytes.h"
#include "core/formats/error.h"

namespace offload::formats {

// Costs nothing until the bytes are read, but they change if the file does. Writing to them leaves the file as it is.
Bytes map_file(const std::filesystem::path& path);
// A copy, which is aligned as a Block is.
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
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  // Ends the writing, and waits for the disk. Close all of several files before committing any.
  void close();
  void commit();

 private:
  std::filesystem::path path_;
  std::filesystem::path temporary_;
  int descriptor_ = -1;
};

}  // namespace offload::formats
