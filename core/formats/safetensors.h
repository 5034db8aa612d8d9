// Safetensors files: named tensors in row-major order, and some text.
#pragma once

#include <map>
#include <string>

#include "core/formats/file.h"
#include "core/formats/tensor.h"

namespace offload::formats {

struct Safetensors {
  std::map<std::string, Tensor> tensors;
  std::map<std::string, std::string> metadata;
};

// A file whose header has been read and checked. Its tensors can then be read one by one, straight to where they go.
class SafetensorsFile {
 public:
  struct Entry {
    std::string spelling;        // of the element type
    std::optional<DType> dtype;  // unless it is one that Offload does not have, such as "F8_E4M3"
    Dims dims;
    size_t offset = 0;  // in the file
    size_t size = 0;    // in bytes
  };

  explicit SafetensorsFile(const std::filesystem::path& path);

  const std::map<std::string, Entry>& entries() const { return entries_; }
  const std::map<std::string, std::string>& metadata() const { return metadata_; }
  // Fills `entry.size` bytes, in row-major order.
  void read(const Entry& entry, char* destination) const;

 private:
  void read_header();

  std::filesystem::path path_;
  InputFile file_;
  std::map<std::string, Entry> entries_;
  std::map<std::string, std::string> metadata_;
};

// All of a file, whose tensors must have types that Offload has. Each gets a Block of its own.
Safetensors read_safetensors(const std::filesystem::path& path);

// The format has no ComplexF64. Such a tensor is written as Float64s with a last dimension of 2, and a note in the
// metadata, by which it is read as it was.
void write_safetensors(AtomicFile& file, const Safetensors& contents);

}  // namespace offload::formats
